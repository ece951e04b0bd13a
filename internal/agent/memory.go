package agent

import "github.com/nodeagent/nodeagent/internal/engine/state"

// originals lets a prediction count the huge pages that a dropped key gives back.
func originals(ledger state.Ledger) map[string]string {
	values := make(map[string]string, len(ledger.Sysctls))
	for _, s := range ledger.Sysctls {
		values[s.Key] = s.Value
	}
	return values
}
