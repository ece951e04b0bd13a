package helmimport

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

type comment struct {
	at   diag.Path
	text string
}

// comment puts text above a key of the config, if the config comes to have that key.
func (c *converter) comment(text string, at ...string) {
	c.comments = append(c.comments, comment{at, text})
}

// differs notes behaviour that changes whatever the values say, under a dotted path of the config.
func (c *converter) differs(path, message, hint string) {
	p := diag.Problem{Severity: diag.Note, Message: message, Hint: hint}
	if path != "" {
		p.Path = strings.Split(path, ".")
	}
	c.problems = append(c.problems, p)
}

// from records that the config at a path comes from v, and returns v.
func (c *converter) from(v value, at ...string) value {
	c.origins[diag.Path(at).String()] = v
	return v
}

func (c *converter) encode() []byte {
	doc := yamldoc.Encode(&c.config)
	for _, comment := range c.comments {
		last := len(comment.at) - 1
		if e := doc.At(comment.at[:last]).Entry(comment.at[last]); e != nil {
			e.Comment = comment.text
		}
	}
	nodes := "the control plane"
	if !c.opts.ControlPlane {
		nodes = fmt.Sprintf("the pool %q", c.opts.Pool)
	}
	doc.Entries[0].Comment = "For " + nodes + ", imported from Helm values. What is left out has nodeagent's default."

	// One document, written in paragraphs: apiVersion with kind, then each section.
	paragraphs := [][]byte{yamldoc.Marshal(&yamldoc.Node{Kind: yamldoc.Map, Entries: doc.Entries[:2]})}
	for _, section := range doc.Entries[2:] {
		paragraphs = append(paragraphs, yamldoc.Marshal(&yamldoc.Node{Kind: yamldoc.Map, Entries: []yamldoc.Entry{section}}))
	}
	return bytes.Join(paragraphs, []byte("\n"))
}
