package state

import (
	"encoding/json"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Effects are effects as they are stored. The first release fails on an action that it does not know, so a later
// one is stored beside an action that does no harm, in a field that the first release ignores.
type Effects []desired.Effect

type storedEffect struct {
	desired.Effect
	Instead desired.Action `json:"instead,omitempty"`
}

// MarshalJSON writes the stored form.
func (effects Effects) MarshalJSON() ([]byte, error) {
	stored := make([]storedEffect, len(effects))
	for i, e := range effects {
		stored[i].Effect = e
		if e.Action == desired.UpdateTrust {
			stored[i].Action = desired.DaemonReload
			stored[i].Instead = e.Action
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON leaves the harmless action in place of one that only a later release knows.
func (effects *Effects) UnmarshalJSON(data []byte) error {
	var stored []storedEffect
	err := json.Unmarshal(data, &stored)
	*effects = nil
	for _, e := range stored {
		if e.Instead == desired.UpdateTrust {
			e.Action = e.Instead
		}
		*effects = append(*effects, e.Effect)
	}
	return err
}
