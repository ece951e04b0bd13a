package containerd

import (
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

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

// reportNode says what the answers to Needs mean for this config.
func (c Config) reportNode(f facts.Facts, r diag.Report) {
	for _, p := range c.defaultPrograms() {
		if f.Live && !f.Exists(p.path) {
			r.At("runtimes", c.defaultRuntime(), p.key).Warnf("%s does not exist, and no pod starts without the default runtime", p.path).
				Hintf("install it, or leave defaultRuntime out")
		}
	}
}
