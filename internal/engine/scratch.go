package engine

import (
	"context"
	"path"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// WriteScratch replaces a private file that is no part of the node's configuration, such as a report. It
// takes no lock and does not sync.
func (e *Engine) WriteScratch(name string, content []byte) error {
	return e.writePrivate(name, content, false)
}

// WriteInput is WriteScratch for a file that must survive a power cut.
func (e *Engine) WriteInput(name string, content []byte) error {
	return e.writePrivate(name, content, true)
}

func (e *Engine) writePrivate(name string, content []byte, durable bool) error {
	dir, err := e.disk.privateDir(path.Dir(name))
	if err != nil {
		return err
	}
	return e.disk.replace(path.Join(dir, path.Base(name)), content, durable)
}

// RemoveScratch removes a file that its program makes anew. It takes no lock and does not sync.
func (e *Engine) RemoveScratch(name string) error {
	name, have, err := newView(e.disk).find(name, false, false)
	if err != nil || have.Kind == state.Absent {
		return err
	}
	return e.disk.remove(name)
}

// Tighten narrows the modes of other people's files. It needs no transaction, since it is safe to stop
// after any file and is never wanted back.
func (e *Engine) Tighten(files []desired.Tighten) error {
	c := comparison{Plan: &Plan{view: newView(e.disk)}, want: &desired.State{Tighten: files}}
	if err := c.tighten(); err != nil {
		return err
	}
	return e.disk.execute(context.Background(), c.view.steps)
}
