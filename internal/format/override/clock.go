package override

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/chronyconf"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// judgeTime covers the time daemons. Where one of them runs, the files of the others do not matter.
func (n *node) judgeTime(ours []desired.File) {
	if n.live.Started != nil {
		running := slices.DeleteFunc(slices.Clone(ours), func(f desired.File) bool { return n.live.Started(daemonOf(f)).IsZero() })
		if len(running) > 0 {
			ours = running
		} else {
			n.add(Override{
				Code: fault.ServiceDown, Severity: diag.Warning, Subject: "time.servers", Expected: "followed by a time daemon",
				Actual: "none of chrony, systemd-timesyncd and ntpd is running", Consequence: "the clock drifts",
				Fix: "Enable the one that the image has, in `units`.",
			})
		}
	}
	for _, file := range ours {
		switch file.Path {
		case paths.ChronyDropIn:
			n.judgeChrony(daemonOf(file))
		case paths.TimesyncdDropIn:
			n.judgeTimesyncd()
		case paths.NTPConfig:
			if config := n.configFlag(paths.NTPUnit, "-c"); config.Text != "" && !n.leadsTo(config.Text, file.Path) {
				n.add(Override{
					Code: fault.UnitOverridden, Subject: file.Path, Expected: "read", Actual: "ignored", By: config.File,
					Fix: n.fix(config.File, "Remove -c", restart(paths.NTPUnit)),
				})
			}
		}
	}
}

func daemonOf(file desired.File) string {
	if len(file.Effects) == 0 {
		return ""
	}
	return file.Effects[0].Unit
}

// configFlag returns the value of a short flag in a unit's command, or the zero Value.
func (n *node) configFlag(unit, flag string) (value unitconf.Value) {
	service := unitconf.Parse(unitconf.Files(n, unit)...)
	args := service.Command(service.Environment(n))
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg.Text, flag); ok && rest != "" {
			value = unitconf.Value{Text: rest, File: arg.File}
		} else if ok && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

func (n *node) judgeChrony(unit string) {
	main := cmp.Or(n.configFlag(unit, "-f").Text, chronyconf.Main)
	all := chronyconf.Load(n, main)
	if len(all) == 0 {
		return // on Flatcar, a boot makes the file
	}
	if !slices.ContainsFunc(all, func(d chronyconf.Directive) bool { return d.File == paths.ChronyDropIn }) {
		n.add(Override{
			Code: fault.FileOverridden, Subject: paths.ChronyDropIn, Expected: "read", Actual: "ignored", By: main,
			Fix: n.fix(main, "Add `include "+path.Dir(paths.ChronyDropIn)+"/*.conf`", restart(unit)),
		})
		return
	}
	for _, d := range all {
		if !d.IsSource() || d.File == paths.ChronyDropIn {
			continue
		}
		// By default, chrony both trusts and requires a source with nts.
		if i := slices.IndexFunc(d.Args[1:], func(option string) bool {
			return slices.Contains([]string{"prefer", "trust", "require", "nts"}, strings.ToLower(option))
		}); i >= 0 {
			n.add(Override{
				Code: fault.FileOverridden, Severity: diag.Warning, Subject: "chrony's first choice", Expected: "time.servers alone",
				Actual: "shared with a source that has the option " + d.Args[i+1], By: atLine(d.File, d.Line),
				Fix: n.fix(d.File, "Remove the line", restart(unit)),
			})
		}
	}
}

// judgeTimesyncd looks at the later drop-ins. Servers that they add come after ours, which timesyncd tries first.
func (n *node) judgeTimesyncd() {
	var ours []string
	var cleared string
	var left []string
	for _, o := range unitconf.Options(nodefiles.DropIns(n, nodefiles.SearchPath("systemd/timesyncd.conf.d/*.conf")...)...) {
		switch {
		case o.Section != "Time" || o.Name != "NTP":
		case o.Text == "":
			cleared = o.File
			left = nil
		default:
			left = append(left, strings.Fields(o.Text)...)
			if o.File == paths.TimesyncdDropIn {
				ours = strings.Fields(o.Text)
			}
		}
	}
	if cleared != paths.TimesyncdDropIn && !slices.Equal(left, ours) {
		n.add(Override{
			Code: fault.FileOverridden, Subject: "timesyncd NTP", Expected: strings.Join(ours, " "), Actual: redact.Value("NTP", strings.Join(left, " ")),
			By: cleared, Fix: n.fix(cleared, "Remove NTP", restart(paths.TimesyncdUnit)),
		})
	}
}
