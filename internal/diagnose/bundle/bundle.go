// Package bundle packs what a second person needs to understand a node into one archive without secrets.
//
// It names what it takes, and takes nothing else: never the state, a kubeconfig, a key or kubeadm's config.
// Of a file that nodeagent did not write, or that has changed since, it keeps only the shape.
package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/buildinfo"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// The bounds on what goes in, before compression.
const (
	maxEntry = 1 << 20
	maxTotal = 16 << 20
)

// Options steer Collect.
type Options struct {
	// Run runs journalctl and its like. It is nil under --root.
	Run command.Runner
}

// Manifest says what a bundle holds, and what it lacks.
type Manifest struct {
	Created time.Time `json:"created"`
	Version string    `json:"version"`
	Live    bool      `json:"live"`
	Entries []Entry   `json:"entries"`
	Missing []Missing `json:"missing"`
}

// Entry is one file in the archive.
type Entry struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Truncated entries have lost their start.
	Truncated bool `json:"truncated,omitempty"`

	content []byte
}

// Missing is something that could not be collected.
type Missing struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// item is one thing to collect. Its text may still hold secrets that a redactor knows.
type item struct {
	name string
	read func(context.Context) (string, error)
}

// Collect gathers the bundle, the most useful parts first. When ctx ends, the rest is listed as missing.
func Collect(ctx context.Context, n *agent.Snapshot, opts Options) *Manifest {
	m := &Manifest{Created: n.Now.UTC().Truncate(time.Second), Version: buildinfo.Get().Version, Live: n.Observer != nil, Missing: []Missing{}}
	room := maxTotal
	for _, it := range slices.Concat(configItems(n), reportItems(n), logItems(n, opts), fileItems(n)) {
		text, err := readInTime(ctx, it)
		if err == nil {
			e := newEntry(it.name, scrub(n.Redactor, it.name, text))
			if e.Bytes <= room {
				m.Entries = append(m.Entries, e)
				room -= e.Bytes
				continue
			}
			err = errors.New("the bundle has reached its size limit")
		}
		m.Missing = append(m.Missing, Missing{it.name, n.Line(err.Error())})
	}
	return m
}

// readInTime abandons a read that hangs, as one does on a dead disk.
func readInTime(ctx context.Context, it item) (string, error) {
	var text string
	err := wait.OrAbandon(ctx, func() (err error) {
		text, err = it.read(ctx)
		return err
	})
	if err == nil {
		return text, nil
	} else if ctx.Err() != nil {
		err = errors.New("the time was up")
	}
	return "", err
}

// scrub is the last step of every entry, whatever was done to it before. JSON is redacted string by string, so
// that it stays valid.
func scrub(r redact.Redactor, name, text string) string {
	switch folder, _, _ := strings.Cut(name, "/"); {
	case folder == "config", folder == "files":
		return r.Vouched(text)
	case folder == "logs" && name != "logs/nodeagent.log":
		return r.Text(text)
	case !strings.HasSuffix(name, ".json") || !json.Valid([]byte(text)):
		return r.Own(text)
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // a string from a valid document
		literal, _ = marshal(r.Own(value))          // a string always marshals
		return strings.TrimSuffix(literal, "\n")
	})
}

// newEntry cuts after redacting, so that no cut leaves half a secret.
func newEntry(name, text string) Entry {
	e := Entry{Name: name, Truncated: len(text) > maxEntry}
	if e.Truncated {
		_, text, _ = strings.Cut(text[len(text)-maxEntry:], "\n")
	}
	e.content = []byte(text)
	e.Bytes = len(text)
	return e
}

func marshal[T any](value T) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("cannot encode it: %w", err)
	}
	return out.String(), nil
}
