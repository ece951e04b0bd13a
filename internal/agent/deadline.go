package agent

import (
	"context"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	// Cluster API deletes a Machine that has no Node after 480 to 600 s. A boot may take half of the shorter
	// time, which leaves the rest to Azure, kubeadm and the diagnosis of a failure.
	bootTimeout = 240 * time.Second
	// bootEndTime is for undoing a change that ran out of time, and for reporting it.
	bootEndTime = 50 * time.Second
	// extendAfter spares a normal boot a reload of systemd, and is well within nodeagent.service's own 130 s.
	extendAfter = 60 * time.Second
	// containerdStartWait is as long as systemd itself waits for a service to start.
	containerdStartWait = 90 * time.Second
)

// extendWhenSlow has systemd wait for all of bootTimeout, once a boot turns out to be slow. A longer limit
// in the unit itself would roll every pool, and would not reach a VM made from an older render. Call stop
// when the boot's work is done.
func (r *run) extendWhenSlow(ctx context.Context) (stop func()) {
	live := r.agent.Live
	if live == nil {
		return func() {}
	}
	result := make(chan error, 1)
	timer := time.AfterFunc(extendAfter, func() {
		result <- live.ExtendStartTimeout(ctx, desired.Nodeagent, bootTimeout+bootEndTime)
	})
	return func() {
		if timer.Stop() {
			return
		}
		if err := <-result; err != nil {
			r.warn(fault.CodeOf(err), "systemd could not be asked to give this slow boot more time: "+err.Error())
		}
	}
}
