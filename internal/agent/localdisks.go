package agent

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// defersLocalDisks reports whether pods may be running. On a joined node they outlive stopped services.
func (r *run) defersLocalDisks(f facts.Facts) bool {
	return f.MountsFrozen || f.Joined && !r.engine.Mode().AtBoot()
}

// mountLocalDisks lets a joined node go on without them, as a size that has none does. They hold nothing that it needs.
func (r *run) mountLocalDisks(ctx context.Context, want desired.LocalDisks) error {
	err := r.engine.MountLocalDisks(ctx, want)
	if isDiskFault(err) && r.agent.joined() {
		r.warn(fault.CodeOf(err), err.Error()+"; the node uses the OS disk until the next boot")
		return nil
	}
	return err
}

// noteLocalDisks says what a rollback to a generation, or to none, leaves for the next boot.
func (r *run) noteLocalDisks(g *state.Generation) {
	if r.agent.Live == nil {
		return
	}
	want := desired.LocalDisks{Deferred: true}
	if g != nil {
		want.Dirs = g.Ledger.Local
	}
	if found, err := r.agent.Live.LocalDisks(); err == nil { // only notes hang on it
		for _, note := range engine.LocalDiskNotes(found, want) {
			r.note(note)
		}
	}
}
