package takeover

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// findDependents finds what would break without the overlaps so far, and what only they used.
func (s *search) findDependents() {
	for _, gone := range s.spec.Files {
		if s.isGone(gone.Node) && !s.owns(gone.Path) {
			s.findUsersOf(gone)
		}
	}
	for _, f := range s.spec.Files {
		if !f.Executable || s.isGone(f.Node) {
			continue
		}
		if byGone, byKept := s.usersOf(f.Path); byGone && !byKept {
			s.add(Overlap{Node: f.Node, What: describe(f), Why: "only what nodeagent takes over runs it"})
		}
	}
	for _, dir := range s.spec.PatchDirs {
		patches := slices.DeleteFunc(slices.Clone(s.spec.Files), func(f kubeadmspec.File) bool { return !strings.HasPrefix(f.Path, dir.Path+"/") })
		kept := slices.ContainsFunc(patches, func(f kubeadmspec.File) bool { return !s.isGone(f.Node) })
		made := slices.ContainsFunc(s.spec.Dirs, func(d kubeadmspec.Path) bool { return d.Path == dir.Path })
		if _, byKept := s.usersOf(dir.Path); len(patches) > 0 && !kept && !made && !byKept {
			s.add(Overlap{Node: dir.Node, What: "patches.directory", Why: "no patch is left in it, and kubeadm fails without the directory"})
		}
	}
}

// findUsersOf removes what only uses a file that is to go. If a user does other work too, a needless file stays
// instead, and for one that conflicts the operator must step in.
func (s *search) findUsersOf(gone kubeadmspec.File) {
	var users []Overlap
	use := func(node *yamledit.Node, what string, mixed bool) {
		if !s.isGone(node) {
			users = append(users, Overlap{Node: node, What: what, Why: "it would fail, or wait for ever, without " + gone.Path, Mixed: mixed, Guess: true})
		}
	}
	for _, f := range s.spec.Files {
		switch {
		case !shell.Mentions(string(f.Content), gone.Path):
		case paths.Within(f.Path, desired.UnitDir):
			use(f.Node, describe(f), s.doesOtherWork(unitCommands(f.Content), gone.Path))
		case isScript(f):
			use(f.Node, describe(f), true)
		}
	}
	for _, c := range s.spec.Commands {
		if shell.Mentions(c.Text, gone.Path) {
			use(c.Node, describeCommand(c), s.doesOtherWork(c.Text, gone.Path))
		}
	}
	own := slices.IndexFunc(s.overlaps, func(o Overlap) bool { return o.Node == gone.Node })
	if own >= 0 && !s.overlaps[own].Conflict && slices.ContainsFunc(users, func(o Overlap) bool { return o.Mixed }) {
		s.overlaps = slices.Delete(s.overlaps, own, own+1)
		s.found[gone.Node] = false
		return
	}
	for _, user := range users {
		user.Conflict = user.Mixed
		s.add(user)
	}
}

func unitCommands(content []byte) string {
	var script strings.Builder
	for _, o := range unitfile.Parse(content) {
		if strings.HasPrefix(o.Name, "Exec") {
			script.WriteString(strings.TrimLeft(o.Value, "-+!@:") + "\n")
		}
	}
	return script.String()
}

// doesOtherWork reports whether a script does anything that is neither about the file nor a job of nodeagent's.
func (s *search) doesOtherWork(script, file string) bool {
	calls := shell.Calls(script)
	return calls == nil || slices.ContainsFunc(calls, func(c shell.Call) bool {
		whole, _ := combine(s.judgeCall(c, script, commandContext{inScript: true}))
		return whole.Mixed && c.Word != file && !slices.Contains(c.Args, file)
	})
}

// usersOf reports whether a path is named by what is to be removed, and by what stays.
func (s *search) usersOf(path string) (byGone, byKept bool) {
	note := func(gone bool, text string) {
		if shell.Mentions(text, path) {
			byGone = byGone || gone
			byKept = byKept || !gone
		}
	}
	for _, f := range s.spec.Files {
		if f.Path != path {
			note(s.isGone(f.Node), string(f.Content))
		}
	}
	for _, c := range s.spec.Commands {
		note(s.isGone(c.Node), c.Text)
	}
	for _, f := range s.custom {
		note(false, string(f.Content))
	}
	return byGone, byKept
}
