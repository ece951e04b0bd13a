package gather

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// versionTimeout allows for a 100 MB binary on a cold, busy disk.
const versionTimeout = 30 * time.Second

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

// detect prefers to read the version from the binary's bytes, so that a run seldom starts the program.
func (m machine) detect(ctx context.Context, p program, stated *facts.Version) (facts.Program, error) {
	found := p.undetected(stated)
	found.Path = p.locate(m.root)
	switch {
	case stated != nil, found.Path == "" && !m.live:
		return found, nil
	case found.Path == "":
		return found, fmt.Errorf("%s is not installed: it is in none of %s", p.name, strings.Join(binDirs, ", "))
	}
	if version, ok := m.builtVersion(p, found.Path); ok {
		return facts.Program{Path: found.Path, Version: version}, nil
	}
	if !m.live {
		return found, nil
	}
	version, err := m.printedVersion(ctx, p, found.Path)
	if err != nil {
		return found, err
	}
	return facts.Program{Path: found.Path, Version: version}, nil
}

func (p program) undetected(stated *facts.Version) facts.Program {
	if stated != nil {
		return facts.Program{Version: *stated}
	}
	return facts.Program{Version: p.assumed, Assumed: true}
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
