package hardening

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// warnForeignRules looks through the files that augenrules joins with ours.
func warnForeignRules(f facts.Facts, ours []desired.File, r diag.Report) {
	for _, file := range f.Glob(rulesPattern) {
		if slices.ContainsFunc(ours, func(our desired.File) bool { return our.Path == file.Path }) {
			continue
		}
		for i, line := range strings.Split(string(file.Content), "\n") {
			rule, err := parseRule(line)
			if err != nil {
				continue // a comment, or a rule that auditctl will name
			}
			if list, _ := rule.Filter(); list == "exit" && rule[0].Flag == "-a" && rule.Discards() && loadsAfterOurs(file.Path) {
				continue // the first rule that matches decides
			}
			if harm := harmOf(rule); harm != "" {
				r.Warnf("%s:%d: %q %s", file.Path, i+1, rule.String(), harm).
					Hintf("remove that line: augenrules joins every file in %s", rulesDir)
			}
		}
	}
}

// loadsAfterOurs follows augenrules, which sorts names by their leading numbers, and those without one last.
func loadsAfterOurs(file string) bool {
	var number int
	_, err := fmt.Sscanf(path.Base(file), "%d", &number)
	return err != nil || number > 50 || number == 50 && file > rulesFile
}

// harmOf says how a rule defeats the others, if it does.
func harmOf(rule auditrule.Rule) string {
	list, action := rule.Filter()
	switch text := rule.String(); {
	case text == "-e 2":
		return "locks the rules, so changes wait for a reboot"
	case text == "-e 0":
		return "stops all auditing"
	case text == "-c":
		return "makes one rejected rule fail the loading, and auditd with it"
	case rule.DiscardsOnlyDenials():
		return "discards SELinux's denials"
	case rule.Discards() && list == "task":
		return "hides every process from the other rules"
	case rule.Discards():
		return "discards the events of the other rules"
	}
	if dir := busyDir(rule); dir != "" && action != "never" {
		return "records the containers' own use of files in " + dir + ", which floods the log and rotates other events out"
	}
	return ""
}

// busyDir returns a directory of containers' files that the rule watches whole. image-builder's
// containerd.rules has such watches, which do no harm while Flatcar's 99-default.rules discards their events.
func busyDir(rule auditrule.Rule) string {
	watched := ""
	for _, o := range rule {
		switch dir, isDir := strings.CutPrefix(o.Arg, "dir="); {
		case o.Flag == "-w", o.Flag == "-F" && isDir:
			watched = strings.TrimSuffix(path.Clean(dir), "/") + "/"
		case o.Flag == "-C", o.Flag == "-F" && !slices.Contains([]string{"arch", "perm", "key"}, strings.Split(o.Arg, "=")[0]):
			return "" // narrowed, as to one user or program
		}
	}
	for _, dir := range []string{paths.ContainerdRoot, paths.ContainerdState, paths.KubeletRoot + "/pods", "/var/log/pods"} {
		if watched != "" && strings.HasPrefix(dir+"/", watched) {
			return dir
		}
	}
	return ""
}
