package inject

import (
	"cmp"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// report records a problem, unless it has been: one of a config comes up for each pool.
func (r *run) report(problems ...diag.Problem) {
	for _, p := range problems {
		if text := p.String(); !r.reported[text] {
			r.reported[text] = true
			r.problems = append(r.problems, p)
		}
	}
}

func (r *run) failed() bool { return len(r.problems.Errors()) > 0 }

// problem returns one about a node of the object.
func (o *object) problem(severity diag.Severity, at *yamledit.Node, format string, args ...any) diag.Problem {
	return o.place(diag.Problem{Severity: severity, Line: cmp.Or(at, o.node).Line, Message: fmt.Sprintf(format, args...)})
}

func (o *object) place(p diag.Problem) diag.Problem {
	p.File, p.Line, p.Column = o.file, cmp.Or(p.Line, o.node.Line), 0
	p.Path = diag.Path{o.kind + " " + o.name}
	return p
}

func (t *target) problem(severity diag.Severity, at *yamledit.Node, format string, args ...any) diag.Problem {
	return t.place(t.object.problem(severity, at, format, args...))
}

// place sends a problem with a value from a patch, whose line is negative, to the ClusterClass.
func (t *target) place(p diag.Problem) diag.Problem {
	if p.Line < 0 {
		p.Line = -p.Line
		return t.slot.class.place(p)
	}
	return t.object.place(p)
}

func withHint(p diag.Problem, hint string) diag.Problem {
	p.Hint = hint
	return p
}
