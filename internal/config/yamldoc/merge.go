package yamldoc

import "reflect"

// Merge layers documents, of which later ones win. Maps merge by key; lists, scalars and whatever is a
// secret in t are replaced whole. Null removes what came before, and a Blank changes nothing. Both stay
// in the result, so that a misspelt key is still seen. t may be nil.
func Merge(t reflect.Type, layers ...*Node) *Node {
	winner := &Node{}
	var maps []*Node
	for _, n := range layers {
		switch {
		case n.Kind == Blank && winner.Kind != Blank:
			continue
		case n.Kind == Map && !isSecret(t):
			maps = append(maps, n)
		default:
			maps = nil
		}
		winner = n
	}
	if len(maps) < 2 {
		return winner
	}

	merged := &Node{Position: winner.Position, Kind: Map}
	values := map[string][]*Node{}
	for _, m := range maps {
		for _, e := range m.Entries {
			values[e.Key] = append(values[e.Key], e.Value)
			earlier := merged.Entry(e.Key)
			if earlier == nil {
				merged.add(e)
				continue
			}
			earlier.runsOn = earlier.runsOn || e.runsOn
			if e.Value.Kind != Blank {
				earlier.Position = e.Position
			}
		}
	}
	for i := range merged.Entries {
		e := &merged.Entries[i]
		if len(values[e.Key]) > 1 {
			e.Value = Merge(childType(t, e.Key), values[e.Key]...)
		}
	}
	return merged
}
