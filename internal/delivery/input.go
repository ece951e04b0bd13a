package delivery

import (
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/feature/proxy"
	"github.com/nodeagent/nodeagent/internal/feature/trust"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Input is what every format delivers.
type Input struct {
	// Config is the merged config as canonical YAML.
	Config  []byte
	Cluster spec.Cluster
	Node    spec.Node
	Proxy   proxy.Config
	Trust   trust.Config
	// States are the result of an offline compile. Only what is marked Deliver is shipped.
	States []desired.State
	// Binary is zero when the image has nodeagent.
	Binary Binary

	// SecretFiles are the files that the config takes secrets from.
	SecretFiles []string
	// Embedded holds the content of those that travel in the output, by their path on the node.
	Embedded map[string][]byte
	// InlineSecrets names the config's keys whose secret is in Config itself.
	InlineSecrets []string
}

// InputOf returns the part of an Input that follows from a config, its canonical YAML and its offline compile.
func InputOf(loaded *config.Loaded, yaml []byte, compiled *pipeline.Result) Input {
	c := &loaded.Config
	return Input{
		Config: yaml, Cluster: c.Cluster, Node: c.Node, Proxy: c.Proxy, Trust: c.Trust,
		States:      []desired.State{compiled.Node, compiled.Teleport},
		SecretFiles: loaded.SecretFiles(), InlineSecrets: inlineSecrets(c),
	}
}

// inlineSecrets names the keys whose value is in the config itself, and worth hiding.
func inlineSecrets(c *config.NodeConfig) []string {
	var keys []string
	yamldoc.EachSecret(c, func(at diag.Path, s *spec.Secret, _ bool) {
		if s.Reveal() != "" && !config.IsPublic(at, s) {
			keys = append(keys, at.String())
		}
	})
	return keys
}
