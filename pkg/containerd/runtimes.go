package containerd

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	runc     = "runc"
	runcShim = "io.containerd.runc.v2"
)

// runtimes returns the configured runtimes, and runc.
func (c Config) runtimes() map[string]Runtime {
	all := map[string]Runtime{runc: {}}
	maps.Copy(all, c.Runtimes)
	return all
}

func (c Config) defaultRuntime() string { return cmp.Or(c.DefaultRuntime, runc) }

// shim is the runtime's type. containerd chooses the form of the options by it, so runc's shim keeps its name
// even when it is given by its path.
func (rt Runtime) shim() string {
	if rt.Type == "" || path.Base(rt.shimPath()) == "containerd-shim-runc-v2" {
		return runcShim
	}
	return rt.Type
}

// shimPath is empty for a shim that is given by its name.
func (rt Runtime) shimPath() string {
	if path.IsAbs(rt.Type) {
		return rt.Type
	}
	return ""
}

// optionsType is what gVisor's shim demands beside a config file, or it starts no pod. Other shims ask for none.
// containerd finds a shim by the last two parts of its name.
func (rt Runtime) optionsType() string {
	isGVisor := strings.HasSuffix("."+rt.Type, ".runsc.v1") || path.Base(rt.shimPath()) == "containerd-shim-runsc-v1"
	if rt.ConfigPath != "" && isGVisor {
		return "io.containerd.runsc.v1.options"
	}
	return ""
}

func (c Config) checkRuntimes(r diag.Report) {
	runtimes := c.runtimes()
	names := slices.Sorted(maps.Keys(runtimes))
	for _, name := range names {
		if !netname.IsDNSLabel(name) {
			r.At("runtimes").Key(name).Errorf("no RuntimeClass can name the handler %q", name).
				Hintf("use up to 63 lower-case letters, digits and inner hyphens")
		}
		runtimes[name].check(name, r.At("runtimes", name))
	}
	if _, ok := runtimes[c.defaultRuntime()]; !ok {
		r.At("defaultRuntime").Errorf("%q is not among the runtimes", c.DefaultRuntime).Suggest(c.DefaultRuntime, names)
	}
}

func (rt Runtime) check(name string, r diag.Report) {
	switch shim := rt.shim(); {
	case shim == "io.containerd.runc.v1" || shim == "io.containerd.runtime.v1.linux":
		r.At("type").Errorf("%s is deprecated in containerd 1.7 and gone from 2.0", shim).Hintf("leave type out for %s", runcShim)
	case rt.Type != "" && !isShim(rt.Type) && !isProgramPath(rt.Type):
		r.At("type").Errorf("%q is not a shim's name or absolute path", rt.Type).
			Hintf("write it like io.containerd.kata.v2 or /opt/bin/containerd-shim-spin-v2")
	case shim != runcShim && rt.Binary != "":
		r.At("binary").Errorf("only %s runs a binary of your choice", runcShim).Hintf("set it in the file that configPath names")
	case shim == runcShim && rt.ConfigPath != "":
		r.At("configPath").Errorf("%s has no config file", runcShim).Hintf("set type to the shim that reads it")
	case shim == runcShim && rt.Binary == "" && name != runc && rt.shimPath() == "" && len(rt.Options) == 0:
		r.Warnf("this runtime is plain runc under another name").Hintf("set binary or type")
	}
	if !charset.NoControl(rt.Binary) || strings.Contains(rt.Binary, "/") && !path.IsAbs(rt.Binary) {
		r.At("binary").Errorf("%q is neither an absolute path nor a program's name", rt.Binary).
			Hintf("write it like /usr/bin/nvidia-container-runtime")
	}
	if rt.ConfigPath != "" && (!charset.NoControl(rt.ConfigPath) || !path.IsAbs(rt.ConfigPath)) {
		r.At("configPath").Errorf("%q is not an absolute path", rt.ConfigPath).Hintf("start it with /")
	}
	for i, pattern := range rt.PodAnnotations {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || !charset.NoControl(pattern) {
			r.At("podAnnotations").Index(i).Errorf("%q is not a pattern", pattern).Hintf("write it like io.katacontainers.*")
		}
	}
}

// isShim wants the name and version from which containerd derives containerd-shim-NAME-VERSION.
func isShim(s string) bool {
	parts := strings.Split(s, ".")
	return len(parts) >= 2 && !slices.Contains(parts, "") && charset.Only(s, "._-")
}

func isProgramPath(s string) bool {
	return path.IsAbs(s) && charset.NoControl(s) && !strings.HasSuffix(s, "/")
}

// Needs asks whether the default runtime is installed.
func (c Config) Needs() facts.Needs {
	var needs facts.Needs
	for _, p := range c.defaultPrograms() {
		needs.Exist = append(needs.Exist, p.path)
	}
	return needs
}

// program is a path, and the key of a runtime that gives it.
type program struct{ key, path string }

func (c Config) defaultPrograms() []program {
	rt := c.Runtimes[c.defaultRuntime()]
	return slices.DeleteFunc([]program{{"type", rt.Type}, {"binary", rt.Binary}}, func(p program) bool {
		return !path.IsAbs(p.path) || !charset.NoControl(p.path)
	})
}

func (c Config) warnOfMissingPrograms(f facts.Facts, r diag.Report) {
	for _, p := range c.defaultPrograms() {
		if f.Live && !f.Exists(p.path) {
			r.At("runtimes", c.defaultRuntime(), p.key).Warnf("%s does not exist, and no pod starts without the default runtime", p.path).
				Hintf("install it, or leave defaultRuntime out")
		}
	}
}
