package config

import (
	"encoding/json"
	"errors"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Rollout is the content of paths.Rollout. One file holds a config and its secrets, so that no boot meets one
// without the other, and cloud-init, which writes the node's first ones again, touches neither.
type Rollout struct {
	Config []byte `json:"config"`
	// SecretFiles stand in for the files of their names. SecretsRevision names the Secrets that they came from.
	SecretFiles     []Source `json:"secretFiles,omitempty"`
	SecretsRevision string   `json:"secretsRevision,omitempty"`
}

// ReadRollout returns nil for a node that no rollout has reached.
func ReadRollout(root Tree) (*Rollout, error) {
	data, err := root.ReadFile(paths.Rollout)
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r Rollout
	if json.Unmarshal(data, &r) != nil { // its error might quote a secret
		return nil, errors.New("it is damaged")
	}
	return &r, nil
}

// SourcesWith reads the config in the default place as it would be with this rollout, or with none.
func SourcesWith(root Tree, r *Rollout) []Source {
	var f finder
	f.layers(root, r)
	return f.sources
}
