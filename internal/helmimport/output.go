package helmimport

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

type comment struct {
	at   diag.Path
	text string
}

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

// offline holds the facts that validate assumes.
func offline() facts.Facts {
	return facts.Facts{
		Offline:    true,
		Kubelet:    facts.Program{Version: facts.DefaultKubelet, Assumed: true},
		Containerd: facts.Program{Version: facts.DefaultContainerd, Assumed: true},
	}
}

// compile checks the config as the validate command would.
func (c *converter) compile() diag.Problems {
	loaded := config.Load([]config.Source{{Data: c.encode()}})
	machine := offline()
	if oldest, _ := c.kubernetesRange(); oldest.AtLeast(1, kubeletapi.Oldest) {
		machine.Kubelet.Version = oldest // the chart's feature gates follow the cluster's version
	}
	return pipeline.Compile(loaded, machine, pipeline.Options{}).Problems
}

// validate points each of the config's problems at the Helm value behind it, since that is the file that the user has.
func (c *converter) validate() {
	for _, p := range c.compile() {
		if p.Severity == diag.Note {
			continue
		}
		at := p.Path
		if p.Key != "" {
			at = append(at[:len(at):len(at)], p.Key)
		}
		origin := value{path: p.Path, problems: &c.problems}
		for n := range at {
			if v, ok := c.origins[at[:n+1].String()]; ok {
				origin = v
			}
		}
		origin.report(p.Severity, p.Hint, "%s", p.Message)
	}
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
