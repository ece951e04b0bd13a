package takeover

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeSetup judges a call that sets up trust, the clock, memory or local disks, if the config does that too.
func (s *search) judgeSetup(c shell.Call, script string) (Overlap, bool) {
	for _, judge := range []func(shell.Call) (Overlap, bool){s.judgeTrustUpdate, s.judgeSwapCall} {
		if overlap, ok := judge(c); ok {
			return overlap, true
		}
	}
	if len(c.Writes) == 1 {
		switch file := c.Writes[0]; {
		case s.isTimeConfig(file):
			return Overlap{Why: clockJob, Conflict: true, Loss: lose("what it wrote to " + file)}, true
		case s.memoryKey(file) != "":
			return Overlap{Why: "it overrides " + s.memoryKey(file), Conflict: true, Loss: lose("what it wrote to " + file)}, true
		}
	}
	return s.judgeLocalDiskCall(c, script)
}

// findSetupUnits finds the units and drop-ins that make such a call, by themselves or through a script.
func (s *search) findSetupUnits() {
	for _, f := range s.spec.Files {
		if s.isCustom(f.Path) || !paths.Within(f.Path, desired.UnitDir) {
			continue
		}
		isWhole := path.Dir(f.Path) == desired.UnitDir
		parts := s.judgeSetupScript(unitCommands(f.Content), true)
		if !isWhole && slices.ContainsFunc(unitfile.Parse(f.Content), func(o unitfile.Option) bool { return !strings.HasPrefix(o.Name, "Exec") }) {
			parts = append(parts, otherWork)
		}
		if overlap, _ := combine(parts); overlap.Conflict {
			overlap.Node = f.Node
			overlap.What = describe(f)
			overlap.Guess = true
			s.addUnitFile(f, overlap)
		}
	}
}

// addUnitFile remembers a unit that goes, since a command that starts it would then fail.
func (s *search) addUnitFile(f kubeadmspec.File, overlap Overlap) {
	s.add(overlap)
	if s.isGone(f.Node) && path.Dir(f.Path) == desired.UnitDir {
		s.goneUnits = append(s.goneUnits, path.Base(f.Path))
	}
}

func (s *search) judgeSetupScript(script string, follow bool) (parts []Overlap) {
	for _, c := range shell.Calls(script) {
		called := slices.IndexFunc(s.spec.Files, func(f kubeadmspec.File) bool { return f.Path == c.Word && len(f.Content) > 0 })
		overlap, ok := s.judgeSetup(c, script)
		switch {
		case ok:
			parts = append(parts, overlap)
		case follow && called >= 0:
			inner := string(s.spec.Files[called].Content)
			parts = append(parts, s.judgeSetupScript(inner, false)...)
			if len(shell.Calls(inner)) == 0 { // it is no shell
				parts = append(parts, otherWork)
			}
		case !slices.Contains(neutralPrograms, c.Program) || slices.ContainsFunc(c.Writes, func(file string) bool { return file != "/dev/null" }):
			parts = append(parts, otherWork)
		}
	}
	return parts
}

// scripts returns all the shell that the object may run.
func (s *search) scripts() (all []string) {
	for _, c := range s.spec.Commands {
		all = append(all, c.Text)
	}
	for _, f := range s.spec.Files {
		if paths.Within(f.Path, desired.UnitDir) {
			all = append(all, unitCommands(f.Content))
		} else if isScript(f) {
			all = append(all, string(f.Content))
		}
	}
	return all
}

func isScript(f kubeadmspec.File) bool {
	return f.Executable || strings.HasPrefix(string(f.Content), "#!")
}
