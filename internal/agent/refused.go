package agent

import (
	"bytes"
	"reflect"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// runsOn reports whether the node has joined, and in is the config and the secrets of its current generation.
// If that config is refused now, then nodeagent or the machine has changed, and nobody has made a mistake.
func (r *run) runsOn(in *input) bool {
	current := r.engine.Record().Current
	if current == nil || in.unread || !r.agent.joined() {
		return false
	}
	stored := current.Inputs
	whole := reload(in.stored) // teleport-init has read only its own secrets
	r.agent.readSecrets(whole, stored.Overrides, nil)
	if len(whole.Problems.Errors()) == 0 && whole.stored.Fingerprint == stored.Fingerprint {
		return true
	}
	// What no longer decodes, or decodes otherwise, has no fingerprint to go by.
	for _, file := range stored.SecretFiles {
		if data, _, _ := r.agent.secretFile(file.Name, r.agent.rollout(), stored.Overrides, nil); !bytes.Equal(data, file.Data) {
			return false
		}
	}
	return reflect.DeepEqual(in.stored.Sources, stored.Sources)
}

// warnRefused says that the config on which the node runs is refused, and why.
func (r *run) warnRefused(cause string) {
	r.warn(fault.ConfigInvalid, "the node keeps running on its config, but apply and a new node would refuse it: "+cause)
}
