package engine

import (
	"path"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
)

// inHome returns the path without symlinks of a file in the state directory.
func (e *Engine) inHome(name string) string { return path.Join(e.home, path.Base(name)) }

// save replaces the state outside a transaction.
func (e *Engine) save(files state.Files, r state.Record) error {
	content := state.Encode(r)
	err := e.writeDurably(files.State, content)
	if err == nil {
		e.saveCopy(files, content)
	}
	return err
}

// writeDurably writes a file in the state directory. Before the first generation, that directory itself
// may be new.
func (e *Engine) writeDurably(name string, content []byte) error {
	var dirs []string
	if e.own.Record.Current == nil {
		dirs = ancestors(e.home)
	}
	return e.disk.replace(e.inHome(name), content, true, dirs...)
}

func (e *Engine) saveCopy(files state.Files, content []byte) {
	if err := e.disk.replace(e.inHome(files.Copy), content, false); err != nil {
		e.warn(err)
	}
}

func (e *Engine) setAside(name string) error {
	err := e.disk.rename(e.inHome(name), e.inHome(name)+".damaged")
	if tree.Absent(err) {
		return nil
	}
	return err
}

// dropWAL syncs, because a WAL that came back after a power cut would undo later runs.
func (e *Engine) dropWAL(files state.Files) error {
	wal := e.inHome(files.WAL)
	if found, err := e.disk.read(wal, false); err != nil || found.Kind == state.Absent {
		return err
	}
	if err := e.disk.remove(wal); err != nil {
		return err
	}
	return e.disk.sync(e.home)
}
