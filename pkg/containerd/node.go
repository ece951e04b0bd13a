package containerd

import (
	"path"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Needs asks whether the default runtime is installed.
func (c Config) Needs() facts.Needs {
	if binary := c.Runtimes[c.defaultRuntime()].Binary; path.IsAbs(binary) && isOneLine(binary) {
		return facts.Needs{Exist: []string{binary}}
	}
	return facts.Needs{}
}

// reportNode says what the answers to Needs mean for this config.
func (c Config) reportNode(f facts.Facts, r diag.Report) {
	if binary := c.Runtimes[c.defaultRuntime()].Binary; f.Live && path.IsAbs(binary) && !f.Exists(binary) {
		r.At("runtimes", c.defaultRuntime(), "binary").Warnf("%s does not exist, and no pod starts without the default runtime", binary).
			Hintf("install it, or leave defaultRuntime out")
	}
}
