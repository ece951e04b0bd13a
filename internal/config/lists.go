package config

import (
	"fmt"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// noteReplacedLists says where a layer's list drops items of an earlier layer's, since whoever writes a pool's
// layer often expects lists to add up as maps do. An empty list can only be meant to drop them.
func (l *Loaded) noteReplacedLists(n *yamldoc.Node, at diag.Path) {
	for _, e := range n.Entries {
		if len(at) > 0 || !yamldoc.IsExtension(e.Key) {
			l.noteReplacedLists(e.Value, at.Child(e.Key))
		}
	}
	if len(n.Items) == 0 {
		return
	}
	var earlier *yamldoc.Node
	for _, layer := range l.layers {
		switch list := layer.At(at); {
		case list == n && earlier != nil:
			l.noteDropped(earlier, n, at)
		case list != nil && list.Kind != yamldoc.Blank:
			earlier = list
		case removes(layer, at):
			earlier = nil
		}
	}
}

// removes reports whether a layer has null above the value at a path.
func removes(layer *yamldoc.Node, at diag.Path) bool {
	for i := range at {
		if n := layer.At(at[:i]); n != nil && n.Kind == yamldoc.Null {
			return true
		}
	}
	return false
}

func (l *Loaded) noteDropped(earlier, later *yamldoc.Node, at diag.Path) {
	kept := map[string]bool{}
	for _, item := range later.Items {
		kept[string(yamldoc.JSON(item))] = true
	}
	dropped := 0
	for _, item := range earlier.Items {
		if !kept[string(yamldoc.JSON(item))] {
			dropped++
		}
	}
	if dropped > 0 {
		l.report(diag.Note, at, fmt.Sprintf("this list replaces the one at %s:%d, and drops %s of it", earlier.File, earlier.Line, diag.Count(dropped, "item")),
			"lists are not merged; repeat here the items that should stay")
	}
}
