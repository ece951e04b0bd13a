package kubelet

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	defaultShutdown = "300s"
	maxCritical     = time.Minute
	shutdownGate    = "GracefulNodeShutdown"
	byPriorityField = "shutdownGracePeriodByPodPriority"

	// logindDropIn sorts after the 99-kubelet.conf that an earlier kubelet may have left with a shorter delay.
	logindDropIn = "/etc/systemd/logind.conf.d/99-nodeagent.conf"
)

// gracefulShutdown also raises logind's limit, below which the kubelet does without graceful shutdown.
func (r *renderer) gracefulShutdown() {
	totalAt, criticalAt := r.report.At("shutdownGracePeriod"), r.report.At("shutdownGracePeriodCriticalPods")
	byPriority := r.passed.Objects(byPriorityField)
	if r.passed[byPriorityField] == nil {
		byPriority = r.base.Objects(byPriorityField)
	}
	gateOn := r.release.GateOn(shutdownGate, r.gates())

	totalText := cmp.Or(r.cfg.ShutdownGracePeriod, defaultShutdown)
	if r.cfg.ShutdownGracePeriod == "" && (len(byPriority) > 0 || !gateOn) {
		totalText = "0s"
	}
	total, totalOK := readGrace(totalText, totalAt)
	criticalText := cmp.Or(r.cfg.ShutdownGracePeriodCriticalPods, strconv.Itoa(int(min(total/5, maxCritical).Seconds()))+"s")
	critical, _ := readGrace(criticalText, criticalAt)
	r.dropIn.ShutdownGracePeriod, r.dropIn.ShutdownGracePeriodCriticalPods = totalText, criticalText

	switch {
	case total+critical > 0 && len(byPriority) > 0 && r.passed[byPriorityField] == nil:
		r.refuseOrOmit(totalAt, "a shutdown period does not combine with %s in %s", byPriorityField, r.baseFiles).
			Hintf("remove it, or set kubelet.config.%s to []", byPriorityField)
		total = 0
		r.dropIn.ShutdownGracePeriod, r.dropIn.ShutdownGracePeriodCriticalPods = "0s", "0s"
	case totalOK && critical > total:
		criticalAt.Errorf("%s is more than the whole shutdownGracePeriod of %s", criticalText, totalText).Hintf("lower it, or raise shutdownGracePeriod")
	case total > 0 && !gateOn:
		r.refuseOrOmit(totalAt, "this needs the feature gate %s, which is switched off", shutdownGate).
			Hintf("remove it, or set kubelet.featureGates.%s to true", shutdownGate)
		r.dropIn.ShutdownGracePeriod, r.dropIn.ShutdownGracePeriodCriticalPods = "0s", "0s"
	case total > 0 && len(byPriority) > 0:
		totalAt.Errorf("this does not combine with kubelet.config.%s", byPriorityField).Hintf("remove one of the two")
	}

	seconds := int64(math.Ceil(total.Seconds()))
	for _, class := range byPriority {
		seconds += min(class.Int("shutdownGracePeriodSeconds"), math.MaxInt32)
	}
	if seconds == 0 || !gateOn {
		return
	}
	// logind's files have the syntax of units.
	file := unitfile.File("", unitfile.Option{Section: "Login", Name: "InhibitDelayMaxSec", Value: strconv.FormatInt(seconds, 10)})
	file.Path = logindDropIn
	file.Effects = []desired.Effect{{Action: desired.Hangup, Unit: "systemd-logind.service"}}
	r.out.Files = append(r.out.Files, file)
}

func readGrace(text string, at diag.Report) (time.Duration, bool) {
	d, ok := readDuration(text, at)
	if d > 0 && d < time.Second {
		at.Errorf("%s is less than a second", text).Hintf("use 1s or more, or 0s for none")
		return 0, false
	}
	return d, ok
}
