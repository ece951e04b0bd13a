package engine

import (
	"path"

	"github.com/nodeagent/nodeagent/internal/engine/state"
)

// editsDir takes other people's edits of files that return to an older content, which nobody would expect to lose.
const editsDir = state.Home + "/edited"

// KeepEdits has a rollback's plan copy each file that it replaces, and that someone has edited.
func (e *Engine) KeepEdits(p *Plan) {
	left := map[string]state.Owned{} // by path, as nodeagent left it
	if previous := e.Record().Previous; previous != nil {
		for _, o := range previous.Ledger.Files {
			left[o.Path] = state.Owned{Path: o.Path, Sum: o.Original.Sum()}
		}
	}
	for _, part := range e.parts {
		for _, o := range part.Record.Ledger().Files {
			left[o.Path] = o
		}
	}
	for _, s := range p.view.steps {
		if s.Before.Sum() != s.after.Sum() {
			p.keepEdit(left[s.Path], s.Before)
		}
	}
}

// keepEdit plans a copy of have, unless that is the file as nodeagent left it, or nothing is known of that.
func (p *Plan) keepEdit(left state.Owned, have state.Entry) {
	if left.Sum == "" || have.Kind != state.File || have.Sum() == left.Sum && !left.Edited {
		return
	}
	p.edits = append(p.edits, state.Source{Name: editsDir + left.Path, Data: have.Content})
	p.Notes = append(p.Notes, left.Path+" has been edited by someone else; that version goes to "+editsDir+left.Path)
}

// saveEdits comes before the transaction, and is not undone with it.
func (e *Engine) saveEdits(p *Plan) error {
	for _, edit := range p.edits {
		dir, err := e.disk.privateDir(path.Dir(edit.Name))
		if err == nil {
			err = e.disk.replace(path.Join(dir, path.Base(edit.Name)), edit.Data, true, ancestors(dir)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
