package override

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeRestarts finds the files that are right by now, but that someone has written since their service started.
// Those are warnings, because the content may have been the same before.
//
// nodeagent itself writes without a restart where none is needed: for new labels, and to undo a change that never
// reached the service. Each such run ends by changing its state directory, so only later times count.
func (n *node) judgeRestarts() {
	state, err := n.root.Stat(paths.StateDir)
	if err != nil || n.live.Started == nil {
		return
	}
	byUnit := map[string][]desired.File{}
	for _, file := range n.files {
		for _, effect := range file.Effects {
			if effect.Action == desired.Restart {
				byUnit[effect.Unit] = append(byUnit[effect.Unit], file)
			}
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(byUnit)) {
		started := n.live.Started(unit)
		i := slices.IndexFunc(byUnit[unit], func(file desired.File) bool {
			info, err := n.root.Stat(file.Path)
			// A time in the future shows only that the clock has been set back.
			return err == nil && info.ModTime().After(started) && info.ModTime().After(state.ModTime()) && !info.ModTime().After(n.live.Now)
		})
		if i < 0 || started.IsZero() || slices.ContainsFunc(byUnit[unit], n.differs) {
			continue // apply restarts the service for a file that differs
		}
		name := byUnit[unit][i].Path
		n.add(Override{
			Code: fault.RestartNeeded, Severity: diag.Warning, Subject: unit, Expected: "started after " + name + " was written",
			Actual:      fmt.Sprintf("running since %s, and someone has written %s since", started.UTC().Format(time.RFC3339), name),
			Consequence: "it may still follow what stood there before", Fix: RestartFix(unit),
		})
	}
}

// RestartFix says how a unit comes to follow its files.
func RestartFix(unit string) string { return "R" + restart(unit)[1:] + "." }

func (n *node) differs(file desired.File) bool {
	current, _ := n.root.ReadFile(file.Path)
	return !bytes.Equal(current, file.Content)
}
