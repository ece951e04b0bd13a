package azure

import (
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/feature"
)

func (c *Config) Render(in feature.Input, out *desired.State, r diag.Report)  {}
func (c *Config) Needs() facts.Needs                                          { return facts.Needs{} }
func (c *Config) Labels(m *facts.Azure) (node, teleport map[string]string)    { return nil, nil }
func Cached(f facts.Facts) (m *facts.Azure, teleportLabels map[string]string) { return nil, nil }
