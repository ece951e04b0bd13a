package engine

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/state"
)

// mergeUndo returns the way back over two transactions in a row.
func mergeUndo(first, second state.Undo) state.Undo {
	merged := state.Undo{
		Paths:           slices.Clone(first.Paths),
		Sysctls:         slices.Clone(first.Sysctls),
		Effects:         mergeEffects(first.Effects, second.Effects),
		TeleportEffects: mergeEffects(first.TeleportEffects, second.TeleportEffects),
		Stays:           slices.Concat(first.Stays, second.Stays),
	}
	index := map[string]int{}
	for i, u := range first.Paths {
		index[u.Path] = i
	}
	for _, u := range second.Paths {
		if i, ok := index[u.Path]; ok {
			merged.Paths[i] = mergePath(merged.Paths[i], u)
		} else {
			merged.Paths = append(merged.Paths, u)
		}
	}
	set := map[string]bool{}
	for _, s := range first.Sysctls {
		set[s.Key] = true
	}
	for _, s := range second.Sysctls {
		if !set[s.Key] {
			merged.Sysctls = append(merged.Sysctls, s)
		}
	}
	return merged
}

// mergePath keeps what stood there before the first transaction, and what the second one left.
func mergePath(first, second state.PathUndo) state.PathUndo {
	if second.ModeOnly {
		return first
	}
	if first.ModeOnly {
		first.Before.Content, first.ModeOnly = second.Before.Content, false
	}
	if first.Shared != nil && second.Shared != nil {
		second.Shared = &state.TextChange{Before: first.Shared.Before, After: second.Shared.After}
	}
	first.SeedSum, first.Shared = second.SeedSum, second.Shared
	return first
}

// mergeEffects lets the first transaction say whether a unit ran before both.
func mergeEffects(first, second []desired.Effect) []desired.Effect {
	opposite := reversed(first)
	return ordered(slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(e desired.Effect) bool { return slices.Contains(opposite, e) })))
}
