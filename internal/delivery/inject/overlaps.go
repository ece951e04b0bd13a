package inject

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/takeover"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// takeOver removes the overlaps or, without --replace, refuses those that conflict.
func (r *run) takeOver(t *target, spec *kubeadmspec.Spec, overlaps []takeover.Overlap) {
	var remove []*yamledit.Node
	needless := 0
	for _, o := range overlaps {
		switch {
		case o.Mixed && o.Conflict:
			r.reportUnremovable(t, o, cmp.Or(o.Hint, "it does other work too, so --replace leaves it: take that part out yourself"))
		case o.Mixed:
		case o.MoveTo != "":
			r.move(t, o)
		case r.Replace && !o.Loss.IsZero():
			remove = append(remove, o.Node)
			r.report(t.problem(diag.Warning, o.Node, "removed %s: %s; %s", o.What, o.Why, o.Loss))
		case r.Replace:
			remove = append(remove, o.Node)
			r.report(t.problem(diag.Note, o.Node, "removed %s: %s", o.What, o.Why))
		case o.Conflict:
			r.report(withHint(t.problem(diag.Error, o.Node, "%s conflicts with nodeagent: %s", o.What, o.Why), "remove it, or add --replace"))
		default:
			needless++
		}
	}
	if needless > 0 {
		r.report(t.problem(diag.Note, nil, "nodeagent makes %d of its entries needless; --replace removes them", needless))
	}
	if err := spec.Remove(remove...); err != nil {
		r.report(withHint(t.problem(diag.Error, nil, "cannot edit additionalConfig: %v", err), "remove the entries named above yourself"))
	}
}

// move has a file's entry deliver a secret file of the config, from which nodeagent writes it.
func (r *run) move(t *target, o takeover.Overlap) {
	if o.Loss.IsZero() {
		r.report(t.problem(diag.Note, o.Node, "moved %s to %s: %s", o.What, o.MoveTo, o.Why))
	} else {
		r.report(t.problem(diag.Warning, o.Node, "moved %s to %s: %s; %s", o.What, o.MoveTo, o.Why, o.Loss))
	}
	o.Node.Set("path", yamledit.Text(o.MoveTo)).Set("permissions", yamledit.Text("0600"))
	for _, key := range []string{"owner", "append"} {
		if entry := o.Node.Get(key); entry != nil {
			entry.Remove()
		}
	}
}

// reportUnremovable only warns of a command, of which one cannot be sure.
func (r *run) reportUnremovable(t *target, o takeover.Overlap, hint string) {
	severity := diag.Error
	if o.Guess {
		severity = diag.Warning
	}
	r.report(withHint(t.problem(severity, o.Node, "%s conflicts with nodeagent: %s", o.What, o.Why), hint))
}
