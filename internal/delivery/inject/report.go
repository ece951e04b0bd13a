package inject

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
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

// names finds what a message needs to say which object or file it is about.
var names = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[nN]ame"?:[ \t]*|namespace"?:[ \t]*|path"?:[ \t]*"?/)\S+`)
})

// hideQuoted takes out of the problems what we cannot vouch for in the manifests, and after an error in the configs.
func (o Options) hideQuoted(problems diag.Problems, manifests []config.Source) {
	sources := slices.Clone(manifests)
	if len(problems.Errors()) > 0 {
		sources = append(sources, o.Config...)
		for _, layer := range o.For {
			sources = append(sources, layer.Sources...)
		}
	}
	var texts [][]byte
	for _, s := range sources {
		texts = append(texts, yamldoc.UTF8(s.Data))
	}
	redact.Borrowed(problems, texts, func() string {
		return string(bytes.Join(names().FindAll(bytes.Join(texts[:len(manifests)], []byte("\n")), -1), []byte("\n")))
	})
}
