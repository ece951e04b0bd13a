package inject

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// stream is the input's documents, and the objects in them that inject looks at.
type stream struct {
	documents []*document
	objects   []*object
	byName    map[objectKey]*object
	// unresolved are the references to kubeadm configs that are not in the input.
	unresolved []reference
}

type document struct {
	file string
	line int
	text []byte
	// parsed is nil for a document that inject has no need to read, and which may not even be YAML yet.
	parsed  *yamledit.Document
	problem *diag.Problem
}

func readStream(manifests []config.Source) (*stream, diag.Problems) {
	s := &stream{byName: map[objectKey]*object{}}
	for _, file := range manifests {
		for line, text := range yamledit.Split(yamldoc.UTF8(file.Data)) {
			s.documents = append(s.documents, &document{file: file.Name, line: line, text: text})
		}
	}
	problems := s.each(func(d *document) {
		if matters(d.text) {
			d.parsed, d.problem = yamledit.Parse(d.text, d.line)
		}
	})
	for _, d := range s.documents {
		if d.parsed != nil {
			s.add(d.file, d.parsed.Root)
		}
	}
	s.link()
	return s, problems
}

// each works on the documents in parallel, since reading and writing YAML is most of a run, and returns their problems.
func (s *stream) each(work func(*document)) (problems diag.Problems) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(s.documents)); i = next.Add(1) - 1 {
				work(s.documents[i])
			}
		})
	}
	workers.Wait()
	for _, d := range s.documents {
		if d.problem != nil {
			d.problem.File = d.file
			problems = append(problems, *d.problem)
		}
	}
	return problems
}

// matters reports whether a document may hold a Secret or an object of Cluster API.
func matters(text []byte) bool {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(line, []byte("kind:")); ok {
			kind, _, _ := strings.Cut(string(rest), "#")
			kind = strings.Trim(kind, " \t\r\n\"'")
			if isWord := kind != "" && !strings.ContainsAny(kind, " &*!|>"); isWord {
				return slices.ContainsFunc(readKinds, func(suffix string) bool { return strings.HasSuffix(kind, suffix) })
			}
		}
	}
	return bytes.Contains(text, []byte("kind"))
}

// readKinds are how the kinds end that inject looks at.
var readKinds = []string{"Secret", "List", "Cluster", "ClusterClass", "Template", "Config", "ControlPlane", "Machine", "MachineDeployment", "MachineSet", "MachinePool"}

// functionConfig returns the config layer that kustomize has put into its ResourceList.
func (s *stream) functionConfig() (config.Source, bool) {
	for _, d := range s.documents {
		if d.parsed == nil || d.parsed.Root.Text("kind") != "ResourceList" || d.parsed.Root.Text("functionConfig", "kind") != config.Kind {
			continue
		}
		layer := d.parsed.Root.Get("functionConfig").Clone()
		if metadata := layer.Get("metadata"); metadata != nil { // kustomize's own
			metadata.Remove()
		}
		text, err := layer.YAML()
		return config.Source{Name: "functionConfig", Data: []byte(text)}, err == nil
	}
	return config.Source{}, false
}

func (s *stream) print() ([]byte, diag.Problems) {
	problems := s.each(func(d *document) {
		if d.parsed == nil {
			return
		}
		var err error
		if d.text, err = d.parsed.Bytes(); err != nil {
			d.problem = &diag.Problem{Severity: diag.Error, Line: d.line, Message: err.Error(), Hint: "report this, with the document"}
		}
	})
	var out []byte
	for i, d := range s.documents {
		if startsFile := i > 0 && d.line == 1; startsFile {
			if !bytes.HasSuffix(out, []byte("\n")) {
				out = append(out, '\n')
			}
			if !bytes.HasPrefix(d.text, []byte("---")) {
				out = append(out, "---\n"...)
			}
		}
		out = append(out, d.text...)
	}
	return out, problems
}
