package auditrule

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Harm says how the rule defeats the others, if it does.
func (r Rule) Harm() string {
	list, action := r.Filter()
	switch text := r.String(); {
	case text == "-e 2":
		return "locks the rules, so changes wait for a reboot"
	case text == "-e 0":
		return "stops all auditing"
	case text == "-c":
		return "makes one rejected rule fail the loading, and auditd with it"
	case r.discardsOnlyDenials():
		return "discards SELinux's denials"
	case r.Discards() && list == "task":
		return "hides every process from the other rules"
	case r.Discards():
		return "discards the events of the other rules"
	case list == "exit" && action == "always" && r.matchesEveryCall():
		return "records every system call, which slows the node, floods the log and rotates other events out"
	}
	if dir := r.busyDir(); dir != "" && action != "never" {
		return "records the containers' own use of files in " + dir + ", which floods the log and rotates other events out"
	}
	return ""
}

func (r Rule) matchesEveryCall() bool {
	return !slices.ContainsFunc(r, func(o Option) bool {
		field, _, _ := strings.Cut(o.Arg, "=")
		return o.Flag == "-S" && o.Arg != "all" || o.Flag == "-C" || o.Flag == "-p" || o.Flag == "-F" && field != "arch" && field != "key"
	})
}

// busyDir returns a directory of containers' files that the rule watches whole. image-builder's
// containerd.rules has such watches, which do no harm while Flatcar's 99-default.rules discards their events.
func (r Rule) busyDir() string {
	watched := ""
	for _, o := range r {
		switch dir, isDir := strings.CutPrefix(o.Arg, "dir="); {
		case o.Flag == "-w", o.Flag == "-F" && isDir:
			watched = strings.TrimSuffix(path.Clean(dir), "/") + "/"
		case o.Flag == "-C", o.Flag == "-F" && !slices.Contains([]string{"arch", "perm", "key"}, strings.Split(o.Arg, "=")[0]):
			return "" // narrowed, as to one user or program
		}
	}
	for _, dir := range []string{paths.ContainerdRoot, paths.ContainerdState, paths.KubeletPods, paths.PodLogs} {
		if watched != "" && strings.HasPrefix(dir+"/", watched) {
			return dir
		}
	}
	return ""
}
