package status

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	filePoll = 2 * time.Second
	// Asking systemd costs more than looking for a file, on a machine that is busy booting.
	pollsPerUnitCheck = 5
	// A MachineHealthCheck deletes the VM after 480 to 600 s, which may include the time that Azure took to
	// create it. So a join is overdue from an uptime of joinDeadline, and is diagnosed until lastDiagnosis.
	joinDeadline    = 240 * time.Second
	lastDiagnosis   = 600 * time.Second
	diagnosisPeriod = 60 * time.Second
	// minWatch gives kubeadm a chance where the boot took most of that time.
	minWatch = 30 * time.Second
	// A join that is only slow is watched on, so that its real end is reported too.
	maxWatch = 20 * time.Minute
)

// Watcher waits for the end of a node's first join.
type Watcher struct {
	Root     tree.Root
	Observer facts.Observer
	// Diagnose is called when the join has failed or is overdue. Say is given each new diagnosis.
	Diagnose func(context.Context) *Diagnosis
	Say      func(Diagnosis)

	sleep func(context.Context, time.Duration)
}

// Watch returns when the join has succeeded or failed, or when there turns out to be none.
func (w Watcher) Watch(ctx context.Context) {
	if w.sleep == nil {
		w.sleep = func(ctx context.Context, d time.Duration) { wait.For(ctx, d) }
	}
	var said Diagnosis
	report := func() {
		d := w.Diagnose(ctx)
		if d != nil && d.Code != said.Code && ctx.Err() == nil && !w.Root.Exists(facts.BootstrapSentinel) {
			said = *d
			w.Say(said)
		}
	}
	nextDiagnosis := minWatch
	for poll := 0; ctx.Err() == nil && !w.Root.Exists(facts.BootstrapSentinel); poll++ {
		watched := time.Duration(poll) * filePoll
		if poll%pollsPerUnitCheck == 0 {
			hasConfig := slices.ContainsFunc(facts.KubeadmConfigs(), w.Root.Exists)
			failed, mayCome := w.look(ctx, hasConfig)
			switch age := max(w.uptime(), watched); {
			case failed:
				report()
				return
			case !hasConfig && !mayCome, watched >= maxWatch:
				return
			case hasConfig && watched >= nextDiagnosis && age >= joinDeadline:
				nextDiagnosis = watched + diagnosisPeriod
				if age >= lastDiagnosis {
					nextDiagnosis = maxWatch
				}
				report()
			}
		}
		w.sleep(ctx, filePoll)
	}
}

// look reports whether the join has failed, and whether cloud-init may yet bring kubeadm's config.
func (w Watcher) look(ctx context.Context, hasConfig bool) (failed, mayCome bool) {
	units, err := w.Observer.Units(ctx, desired.Nodeagent, paths.KubeadmUnit, kubeadm.CloudInitUnit)
	if err != nil {
		return false, true
	}
	boot, join, cloudFinal := units[0], units[1], units[2]
	underCloudInit := hasConfig && join.Load != "loaded"
	return boot.Active == "failed" || join.Active == "failed" || underCloudInit && ended(cloudFinal), underWay(cloudFinal)
}

// uptime is immune to the steps that the clock takes during a boot.
func (w Watcher) uptime() time.Duration {
	content, _ := w.Root.ReadFile("/proc/uptime") // without it, the time spent watching counts
	whole, _, _ := strings.Cut(string(content), ".")
	seconds, _ := strconv.Atoi(whole)
	return time.Duration(seconds) * time.Second
}
