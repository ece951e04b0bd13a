package override

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// judgeDaemonDropIns covers the drop-ins of systemd's own daemons, such as logind.
func (n *node) judgeDaemonDropIns(ours []desired.File) {
	for _, file := range ours {
		if file.Path == paths.TimesyncdDropIn {
			continue // its one option is a list, which judgeTime knows
		}
		dir := strings.TrimPrefix(path.Dir(file.Path), "/etc/")
		daemon := strings.TrimSuffix(path.Base(dir), ".conf.d")
		all := nodefiles.DropIns(n, nodefiles.SearchPath(dir+"/*.conf")...)
		if !n.owns(all[len(all)-1].Path) {
			n.judgeOptions(fault.FileOverridden, daemon, unitconf.Options(all...), "run `systemctl kill -s HUP systemd-"+daemon+"`")
		}
	}
}

// judgeOptions finds the assignments of ours that a later file undoes. They are in systemd's order.
func (n *node) judgeOptions(code fault.Code, subject string, all []unitconf.Option, then string) {
	oneshot := slices.ContainsFunc(all, func(o unitconf.Option) bool { return o.Name == "Type" && o.Text == "oneshot" })
	for i, ours := range all {
		severity, judged := severityOf(ours)
		if !judged || !n.owns(ours.File) {
			continue
		}
		isList := hasPrefix(ours.Name, "Exec", "Condition", "On") && (ours.Name != "ExecStart" || oneshot)
		theirs, lost := winner(ours, isList, all[i+1:])
		if !lost || n.owns(theirs.File) {
			continue
		}
		o := Override{Code: code, Severity: severity, Subject: subject + " " + ours.Name, Expected: ours.Text, By: theirs.File}
		if theirs.Text != "" {
			o.Actual = redact.Value(ours.Name, theirs.Text)
		}
		o.Fix = n.fix(theirs.File, "Remove "+ours.Name, then)
		n.add(o)
	}
}

// severityOf says how much it matters when an option of ours loses.
func severityOf(o unitconf.Option) (severity diag.Severity, judged bool) {
	switch {
	case o.Section == "Unit", o.Section == "Install": // no drop-in can take a dependency away
		return diag.Warning, hasPrefix(o.Name, "Condition")
	case hasPrefix(o.Name, "Environment"): // judged by the variables that result
		return "", false
	case hasPrefix(o.Name, "Timeout", "Limit", "Nice", "RestartSec"): // an operator may well tune these
		return "", false
	case hasPrefix(o.Name, "Exec", "Slice"), o.Section == "Mount", o.Section == "Login":
		return diag.Error, true
	}
	return diag.Warning, true
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// winner returns the later assignment that undoes ours. Only an empty one does that to a list.
func winner(ours unitconf.Option, isList bool, later []unitconf.Option) (theirs unitconf.Option, lost bool) {
	for _, o := range later {
		switch {
		case o.Section != ours.Section || o.Name != ours.Name:
		case satisfies(ours, o.Text):
			lost = false
		case o.Text == "" || !isList || lost:
			theirs = o
			lost = true
		}
	}
	return theirs, lost
}

func satisfies(ours unitconf.Option, theirs string) bool {
	switch {
	case ours.Text == "yes":
		return unitconf.IsTrue(theirs)
	case ours.Name == "InhibitDelayMaxSec": // a limit, within which the kubelet asks for its own time
		need, _ := unitconf.Timespan(ours.Text)
		limit, ok := unitconf.Timespan(theirs)
		return ok && limit >= need
	}
	return slices.Equal(strings.Fields(theirs), strings.Fields(ours.Text))
}
