package gather

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// versionTimeout allows for a 100 MB binary on a cold, busy disk.
const versionTimeout = 30 * time.Second

// Binary is the version of one binary, with what tells that the file is still the same.
type Binary struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// ModTime is in nanoseconds since 1970.
	ModTime int64         `json:"modTime"`
	Inode   uint64        `json:"inode"`
	Version facts.Version `json:"version"`
}

// program says how to learn one program's version.
type program struct {
	name, unit string
	// module is the start of its Go module's path, and variable the end of the one that its release build sets.
	module, variable string
	assumed          facts.Version
}

var (
	kubelet = program{
		name: "kubelet", unit: desired.Kubelet, assumed: facts.DefaultKubelet,
		module: "k8s.io/kubernetes", variable: "k8s.io/component-base/version.gitVersion",
	}
	containerd = program{
		name: "containerd", unit: desired.Containerd, assumed: facts.DefaultContainerd,
		module: "github.com/containerd/containerd", variable: "/version.Version",
	}
)

// detection is what was learnt of one program. binary is zero unless the version is the binary's own.
type detection struct {
	program facts.Program
	binary  Binary
	err     error
}

func (m machine) readVersions(ctx context.Context, opts Options, f *facts.Facts) ([]Binary, error) {
	k := m.detect(ctx, kubelet, opts.Stated.Kubelet, opts.Known)
	c := m.detect(ctx, containerd, opts.Stated.Containerd, opts.Known)
	f.Kubelet = k.program
	f.Containerd = c.program
	var binaries []Binary
	for _, d := range []detection{k, c} {
		if d.binary.Path != "" {
			binaries = append(binaries, d.binary)
		}
	}
	return binaries, cmp.Or(k.err, c.err)
}

func (m machine) detect(ctx context.Context, p program, stated *facts.Version, known []Binary) detection {
	d := detection{program: p.undetected(stated)}
	file, info := p.locate(m.root)
	if file == "" {
		if m.live && stated == nil {
			d.err = fmt.Errorf("%s is not installed: it is in none of %s", p.name, strings.Join(binDirs, ", "))
		}
		return d
	}
	d.program.Path = file

	binary, ok := recall(known, file, info)
	if !ok && stated == nil {
		binary.Version, ok = m.builtVersion(p, file)
		if !ok && m.live {
			binary.Version, d.err = m.printedVersion(ctx, p, file)
			ok = d.err == nil
		}
	}
	if ok {
		d.binary = binary
		if stated == nil {
			d.program = facts.Program{Path: file, Version: binary.Version}
		}
	}
	return d
}

func (p program) undetected(stated *facts.Version) facts.Program {
	if stated != nil {
		return facts.Program{Version: *stated}
	}
	return facts.Program{Version: p.assumed, Assumed: true}
}

// recall returns the known entry for an unchanged file, or else a new entry without a version.
func recall(known []Binary, file string, info fs.FileInfo) (Binary, bool) {
	current := Binary{Path: file, Size: info.Size(), ModTime: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		current.Inode = stat.Ino
	}
	for _, k := range known {
		same := current
		same.Version = k.Version
		if k == same {
			return k, true
		}
	}
	return current, false
}

// builtVersion reads the version from a Go binary without running it.
func (m machine) builtVersion(p program, file string) (facts.Version, bool) {
	resolved, err := m.root.Resolve(file)
	if err != nil {
		return facts.Version{}, false
	}
	info, err := buildinfo.ReadFile(m.root.Host(resolved))
	if err != nil {
		return facts.Version{}, false
	}
	if version, ok := p.versionIn(info); ok || info.Main.Path != kubelet.module {
		return version, ok
	}
	return linkedVersion(m.root.Host(resolved))
}

// versionIn trusts the version given to the linker, and a module version that is a release's tag. A build with
// -trimpath from a source tree, as Kubernetes' are, records neither.
func (p program) versionIn(info *debug.BuildInfo) (facts.Version, bool) {
	if !strings.HasPrefix(info.Main.Path, p.module) {
		return facts.Version{}, false
	}
	var text string
	if !strings.Contains(info.Main.Version, "-") { // a pseudo-version may name any earlier tag
		text = info.Main.Version
	}
	for _, setting := range info.Settings {
		if setting.Key != "-ldflags" {
			continue
		}
		for word := range strings.FieldsSeq(setting.Value) {
			word = strings.Trim(strings.TrimPrefix(word, "-X="), `'"`)
			if name, value, _ := strings.Cut(word, "="); strings.HasSuffix(name, p.variable) {
				text = value
			}
		}
	}
	return release(text)
}

func (m machine) printedVersion(ctx context.Context, p program, file string) (facts.Version, error) {
	out, err := m.run(ctx, versionTimeout, file, "--version")
	if err != nil {
		return facts.Version{}, fmt.Errorf("cannot read the version of %s: %w", p.name, err)
	}
	version, ok := firstVersion(string(out))
	if !ok {
		return facts.Version{}, fmt.Errorf("%s --version printed no version: %.100q", file, out)
	}
	return version, nil
}

// firstVersion reads "Kubernetes v1.30.3" and "containerd github.com/containerd/containerd v1.7.20 8fc6bcf".
func firstVersion(output string) (facts.Version, bool) {
	for word := range strings.FieldsSeq(output) {
		if version, ok := release(word); ok {
			return version, true
		}
	}
	return facts.Version{}, false
}

// release refuses 0.x, which both programs report when they were built without a version.
func release(text string) (facts.Version, bool) {
	version, err := facts.ParseVersion(text)
	if err != nil || version.Major == 0 {
		return facts.Version{}, false
	}
	return version, true
}
