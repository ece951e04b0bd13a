package proxy

import (
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/envfile"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/spec"
)

func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {}
func (c Config) Env(cluster spec.Cluster) []envfile.Var                     { return nil }
