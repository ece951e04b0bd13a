package helmimport

import (
	"maps"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// offline holds the facts that validate assumes.
func offline() facts.Facts {
	return facts.Facts{
		Offline:    true,
		Kubelet:    facts.Program{Version: facts.DefaultKubelet, Assumed: true},
		Containerd: facts.Program{Version: facts.DefaultContainerd, Assumed: true},
	}
}

// compile checks the config as the validate command would.
func (c *converter) compile() diag.Problems {
	loaded := config.Load([]config.Source{{Data: c.encode()}})
	machine := offline()
	if oldest, _ := c.kubernetesRange(); oldest.AtLeast(1, kubeletapi.Oldest) {
		machine.Kubelet.Version = oldest // the chart's feature gates follow the cluster's version
	}
	return pipeline.Compile(loaded, machine, pipeline.Options{}).Problems
}

// validate points each of the config's problems at the Helm value behind it, since that is the file that the user has.
func (c *converter) validate() {
	for _, p := range c.compile() {
		if p.Severity == diag.Note {
			continue
		}
		at := p.Path
		if p.Key != "" {
			at = at.Child(p.Key)
		}
		origin := value{path: p.Path, problems: &c.problems}
		for n := range at {
			if v, ok := c.origins[at[:n+1].String()]; ok {
				origin = v
			}
		}
		origin.report(p.Severity, p.Hint, "%s", p.Message)
	}
}

// try changes the config, unless nodeagent would then refuse it. It returns the reason for that, or "".
func (c *converter) try(change func(*config.NodeConfig)) (refusal string) {
	before := c.config
	c.config.Files = maps.Clone(before.Files)
	c.config.Units = maps.Clone(before.Units)
	c.config.Trust.Certificates = maps.Clone(before.Trust.Certificates)
	c.config.Hardening.MaskUnits = maps.Clone(before.Hardening.MaskUnits)
	change(&c.config)
	if errs := c.compile().Errors(); len(errs) > 0 {
		c.config = before
		return errs[0].Message
	}
	return ""
}
