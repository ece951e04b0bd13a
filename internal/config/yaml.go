package config

import (
	"reflect"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
)

// YAML returns the config as one canonical document that loads back equal. It holds the inline secrets,
// but never what a secret file holds.
func (l *Loaded) YAML() []byte { return yamldoc.Marshal(yamldoc.Encode(&l.Config)) }

// RedactedYAML returns the merged files without secrets, and without any value that is not understood.
// A file that is not YAML adds nothing to it.
func (l *Loaded) RedactedYAML() []byte {
	if !l.merged.IsSet() {
		return []byte("{}\n")
	}
	safe, _ := yamldoc.Redact(l.merged, reflect.TypeFor[NodeConfig]())
	return yamldoc.Marshal(safe)
}
