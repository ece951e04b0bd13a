package takeover

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// findDependents finds what would break without the findings so far, and what only they used.
func (s *search) findDependents() {
	for _, gone := range s.spec.Files {
		if s.isGone(gone.Node) && !s.owns(gone.Path) {
			s.findUsersOf(gone.Path)
		}
	}
	for _, f := range s.spec.Files {
		if !f.Executable || s.isGone(f.Node) {
			continue
		}
		if byGone, byKept := s.usersOf(f.Path); byGone && !byKept {
			s.add(Finding{Node: f.Node, What: describe(f), Why: "only what nodeagent takes over runs it"})
		}
	}
	for _, dir := range s.spec.PatchDirs {
		var files, kept int
		for _, f := range s.spec.Files {
			if strings.HasPrefix(f.Path, dir.Path+"/") {
				if files++; !s.isGone(f.Node) {
					kept++
				}
			}
		}
		made := slices.ContainsFunc(s.spec.Dirs, func(d kubeadmspec.Path) bool { return d.Path == dir.Path })
		if _, byKept := s.usersOf(dir.Path); files > 0 && kept == 0 && !made && !byKept {
			s.add(Finding{Node: dir.Node, What: "patches.directory", Why: "no patch is left in it, and kubeadm fails without the directory"})
		}
	}
}

func (s *search) findUsersOf(gone string) {
	why := "it would fail, or wait for ever, without " + gone
	for _, f := range s.spec.Files {
		if strings.HasPrefix(f.Path, desired.UnitDir+"/") && mentions(string(f.Content), gone) {
			s.add(Finding{Node: f.Node, What: describe(f), Why: why, Loss: s.otherWork(unitCommands(f.Content), gone)})
		}
	}
	for _, c := range s.spec.Commands {
		if mentions(c.Text, gone) {
			s.add(Finding{Node: c.Node, What: describeCommand(c), Why: why, Guess: true, Loss: s.otherWork(c.Text, gone)})
		}
	}
}

func unitCommands(content []byte) string {
	var script strings.Builder
	for _, o := range unitOptions(content) {
		if strings.HasPrefix(o.Name, "Exec") {
			script.WriteString(strings.TrimLeft(o.Value, "-+!@:") + "\n")
		}
	}
	return script.String()
}

// otherWork names the programs that a script runs for another purpose than the file that is gone.
func (s *search) otherWork(script, gone string) Loss {
	var programs []string
	for _, c := range callsOf(script) {
		parts := s.judgeCall(c, script, commandContext{inScript: true})
		if whole, _ := combine(parts); whole.Mixed && c.word != gone && !slices.Contains(c.args, gone) {
			programs = append(programs, c.program)
		}
	}
	if len(programs) == 0 {
		return Loss{}
	}
	return lose("its calls of " + strings.Join(slices.Compact(slices.Sorted(slices.Values(programs))), " and "))
}

// usersOf reports whether a path is named by what is to be removed, and by what stays.
func (s *search) usersOf(path string) (byGone, byKept bool) {
	note := func(gone bool, text string) {
		if mentions(text, path) {
			byGone, byKept = byGone || gone, byKept || !gone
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
	return byGone, byKept
}

// mentions reports whether the text has the path, and not just a longer name that starts or ends like it.
func mentions(text, path string) bool {
	return strings.Contains(text, path) && regexp.MustCompile(`(?:^|[^\w./])`+regexp.QuoteMeta(path)+`(?:$|[^\w.-])`).MatchString(text)
}
