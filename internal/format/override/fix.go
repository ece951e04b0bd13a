package override

import (
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// fix says how to make an edit to someone else's file, wherever that lies. edit and then are imperatives.
func (n *node) fix(file, edit, then string) string {
	edit += " there, then " + then + "."
	target, _ := n.root.Resolve(file) // a file that cannot be resolved is no link into /usr
	switch replacement := replacementFor(file); {
	case replacement != "":
		return fmt.Sprintf("That file is read-only, so hide it with a copy: `install -D -m 644 %s %s`. %s", file, replacement, edit)
	case paths.ReadOnly(file):
		return "That file is read-only, so copy it to /etc and have the unit read the copy. " + edit
	case paths.ReadOnly(target):
		return fmt.Sprintf("That is a link to a read-only file, so make it a copy: `cp --remove-destination %s %s`. %s", target, file, edit)
	case strings.HasPrefix(file, "/run/"):
		return edit + " Whatever writes that file may do so again at the next boot."
	}
	return edit
}

// replacementFor returns the path in /etc whose file is read in place of a read-only one, or "".
func replacementFor(file string) string {
	for _, lib := range []string{"/usr/lib/", "/usr/local/lib/", "/lib/"} {
		rest, ok := strings.CutPrefix(file, lib)
		if dir, _, _ := strings.Cut(rest, "/"); ok && (dir == "systemd" || dir == "sysctl.d" || dir == "modprobe.d") {
			return "/etc/" + rest
		}
	}
	return ""
}

// restart is the step by which a unit comes to follow its files.
func restart(unit string) string {
	return fmt.Sprintf("run `systemctl daemon-reload` and `systemctl restart %s`", unit)
}

// asHint turns a fix, which is written in sentences, into a problem's hint.
func asHint(fix string) string { return strings.ToLower(fix[:1]) + strings.TrimSuffix(fix[1:], ".") }
