package teleport

import (
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/feature"
)

func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {}
func (c Config) Needs() facts.Needs                                         { return facts.Needs{} }
