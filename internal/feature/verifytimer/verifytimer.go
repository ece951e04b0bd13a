// Package verifytimer has systemd run nodeagent verify again and again, for node-exporter to publish.
package verifytimer

import (
	"cmp"
	"path"
	"strconv"
	"time"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/systemd"
)

const (
	service = "nodeagent-verify.service"
	timer   = "nodeagent-verify.timer"

	defaultInterval = "15m"
	defaultTextfile = "/var/lib/node_exporter/textfile_collector/nodeagent.prom"
)

// Config is the verify section.
type Config struct {
	Enabled  bool   `json:"enabled,omitempty" doc:"Run nodeagent verify from a timer. It reports and never repairs."`
	Interval string `json:"interval,omitempty" doc:"The time between two runs, of at least 1m. Default: 15m."`
	Textfile string `json:"textfile,omitempty" doc:"Where the metrics go, for node-exporter's textfile collector. Default: /var/lib/node_exporter/textfile_collector/nodeagent.prom."`
	CIS      bool   `json:"cis,omitempty" doc:"Include the CIS worker checks."`
}

// Render validates the section, even when it is switched off, and adds the timer to out.
func (c Config) Render(_ feature.Input, out *desired.State, r diag.Report) {
	interval, err := time.ParseDuration(cmp.Or(c.Interval, defaultInterval))
	if err != nil || interval < time.Minute {
		r.At("interval").Errorf("%q is not a duration of at least 1m", c.Interval).Hintf("write it like 15m or 6h")
	}
	textfile := cmp.Or(c.Textfile, defaultTextfile)
	if !path.IsAbs(textfile) || path.Ext(textfile) != ".prom" || !charset.Only(textfile, "/._-") {
		r.At("textfile").Errorf("%q is not an absolute path that ends in .prom", textfile).
			Hintf("node-exporter reads only such files; use letters, digits and / . _ -")
	}
	if !c.Enabled {
		if c != (Config{}) {
			r.Notef("no timer runs, because verify.enabled is not true")
		}
		return
	}
	args := "--textfile=" + textfile
	if c.CIS {
		args += " --cis"
	}
	unit := systemd.File(service)
	unit.Deliver = false
	schedule := unitfile.File(timer,
		unitfile.Option{Section: "Unit", Name: "Description", Value: "Compare this node with its config regularly"},
		// The first run waits for the join, or for the apply that starts the timer, to end.
		unitfile.Option{Section: "Timer", Name: "OnActiveSec", Value: "5min"},
		unitfile.Option{Section: "Timer", Name: "OnUnitInactiveSec", Value: strconv.Itoa(int(interval / time.Second))},
		unitfile.Option{Section: "Install", Name: "WantedBy", Value: "timers.target"},
	)
	out.Files = append(out.Files, unit, schedule, unitfile.File(service+".d/50-nodeagent.conf",
		unitfile.Option{Section: "Service", Name: "Environment", Value: `"NODEAGENT_VERIFY_ARGS=` + args + `"`}))
	out.Units = append(out.Units, desired.Unit{Name: timer, WantedBy: "timers.target", Running: true})
}
