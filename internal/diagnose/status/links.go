package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/host/probe"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const shownLines = 8

// joined reports whether the node is in the cluster, as far as the node itself can tell.
func (e *evidence) joined() bool {
	if !e.hasKubeconfig {
		return false
	}
	if line := registration(e.kubeletLog); line != "" {
		return strings.Contains(line, registered)
	}
	// Once kubeadm has succeeded, its config is moved away or is gone with the next boot.
	return e.sentinel || e.Kubeadm.Path == "" || e.hasPods
}

// nodeagentPassed reports whether the boot let kubeadm run.
func (e *evidence) nodeagentPassed() bool {
	return e.State.Applied && e.lastError == nil && e.Units[desired.Nodeagent].Active != "failed"
}

// firstBrokenLink judges the links in order, and returns nil when none is broken.
func firstBrokenLink(e *evidence) *Diagnosis {
	links := []func() *Diagnosis{e.config, e.disk, e.containerd, e.pause, e.apiServer, e.token, e.clock, e.kubelet, e.join}
	switch {
	case e.joined() && !e.joinOverdue:
		// What is down comes first, since a joined node runs on whatever its config says.
		links = []func() *Diagnosis{e.disk, e.containerd, e.clock, e.kubelet, e.pause, e.apiServer, e.config, e.probes, e.localDisks}
	case e.Kubeadm.Init:
		// This node's own kubelet starts the API server.
		links = []func() *Diagnosis{e.config, e.disk, e.containerd, e.pause, e.kubeletHealth, e.ownAPIServer, e.clock, e.kubelet, e.join}
	}
	for _, link := range links {
		if d := link(); d != nil {
			d.Fix = cmp.Or(d.Fix, d.Code.Fix())
			return d
		}
	}
	return nil
}

func fromError(link string, e *report.Error) *Diagnosis {
	return &Diagnosis{Link: link, Code: e.Code, Cause: e.Message, Logs: last(e.Logs, shownLines)}
}

func isDiskFault(code fault.Code) bool {
	return slices.Contains([]fault.Code{fault.DiskMissing, fault.DiskNotBlank, fault.DiskFailed, fault.NoSpace, fault.ReadOnly, fault.IO}, code)
}

func (e *evidence) config() *Diagnosis {
	switch run := e.lastError; {
	case e.configError != nil && !isDiskFault(e.configError.Code):
		return fromError(linkConfig, e.configError)
	case e.hold != nil:
		return &Diagnosis{Link: linkConfig, Code: fault.Held, Cause: "the config on disk is not in force, because it was rolled back: " + e.hold.Reason}
	case run != nil && isDiskFault(run.Code):
	case run != nil && run.Code == fault.Unhealthy && (e.containerd() != nil || e.kubeletHealth() != nil):
	case run != nil:
		d := fromError(linkConfig, run)
		d.Cause = "the last run failed: " + d.Cause
		if run.Code == fault.ConfigInvalid {
			d.Fix = "The config is valid by now: run `nodeagent apply`, and on a node that has not joined, reboot."
		}
		return d
	case !e.State.Applied:
		return &Diagnosis{Link: linkConfig, Code: fault.NotApplied, Cause: "no config has been applied to this node", Logs: last(e.bootLog, shownLines)}
	case e.Units[desired.Nodeagent].Active == "failed" && !e.hasKubeconfig && !e.kubeletConfigured:
		return &Diagnosis{
			Link: linkConfig, Code: fault.UnitFailed, Cause: desired.Nodeagent + " failed, which keeps kubeadm from running", Logs: last(e.bootLog, shownLines),
			Fix: "Read `journalctl -u nodeagent`, and reboot once the cause is gone.",
		}
	}
	return nil
}

func (e *evidence) disk() *Diagnosis {
	for _, err := range []*report.Error{e.configError, e.lastError} {
		if err != nil && isDiskFault(err.Code) {
			return fromError(linkDisk, err)
		}
	}
	if len(e.Unmounted) == 0 {
		return nil
	}
	d := e.Unmounted[0]
	return &Diagnosis{Link: linkDisk, Code: fault.MountMissing, Cause: fmt.Sprintf("the disk at LUN %d (%s) is not mounted on %s", d.LUN, d.Label, d.MountPoint)}
}

// localDisks comes last, because a joined node works without them.
func (e *evidence) localDisks() *Diagnosis {
	if len(e.NotLocal) == 0 {
		return nil
	}
	d := &Diagnosis{Link: linkDisk, Code: fault.MountMissing, Cause: "the local disks are not mounted on " + strings.Join(e.NotLocal, ", ")}
	// The boot's report has been replaced by later ones, but its warning is in the journal.
	for _, line := range e.bootLog {
		for _, code := range []fault.Code{fault.DiskMissing, fault.DiskNotBlank, fault.DiskFailed} {
			if strings.Contains(line, string(code)) {
				d.Code = code
				d.Logs = []string{line}
			}
		}
	}
	return d
}

// down diagnoses a service that fails its health check.
func (e *evidence) down(unit, link string, code fault.Code, log []string) *Diagnosis {
	s, observed := findService(e.services, unit)
	if !observed || s.Healthy {
		return nil
	}
	cause := fmt.Sprintf("%s is %s (%s)", unit, s.Active, s.Sub)
	switch line := lastError(log); {
	case s.Load == "masked" || s.Load == "not-found":
		cause = unit + " is " + s.Load
	case s.Active == "active" || s.Active == unknownState:
		cause = unit + " fails its health check: " + s.Detail
	case s.Active != "inactive" && line != "":
		cause += ": " + line
	}
	return &Diagnosis{Link: link, Code: code, Cause: cause, Logs: last(log, shownLines)}
}

func (e *evidence) containerd() *Diagnosis {
	return e.down(desired.Containerd, linkContainerd, fault.ContainerdDown, e.containerdLog)
}

// pause takes a missing image for no fault in itself: a worker pulls it for its first pod.
func (e *evidence) pause() *Diagnosis {
	if !e.pauseMissing || slices.ContainsFunc(e.network.pause, func(p Probe) bool { return p.Kind == probe.OK }) && e.pullFailure() == "" {
		return nil
	}
	var reasons []string
	for _, p := range e.network.pause {
		if p.Kind != probe.OK {
			reasons = append(reasons, fmt.Sprintf("%s: %s", p.Kind, p.Detail))
		}
	}
	reason := cmp.Or(strings.Join(reasons, "; "), e.pullFailure())
	if reason == "" {
		return nil
	}
	d := &Diagnosis{Link: linkPauseImage, Code: fault.PauseImage, Cause: "cannot pull " + e.pauseImage + ": " + reason}
	if strings.Contains(reason, outsideValidity) {
		return e.unlessClock(d)
	}
	return d
}

func (e *evidence) pullFailure() string {
	return lastMatch(slices.Concat(e.kubeadmLog, e.containerdLog, e.kubeletLog), func(line string) bool {
		return strings.Contains(line, e.pauseImage) && containsAny(line, "failed to pull", "failed to get sandbox image", "failed to resolve")
	})
}

// attempts returns what was logged of the attempts to join, or nothing once they are history.
func (e *evidence) attempts() []string {
	if e.joined() {
		return nil
	}
	if line := registration(e.kubeletLog); line != "" {
		return []string{line}
	}
	return slices.Concat(e.kubeletLog, e.kubeadmLog)
}

func (e *evidence) apiServer() *Diagnosis {
	var d *Diagnosis
	if p := e.network.api; p != nil && p.Kind != probe.OK {
		d = &Diagnosis{Link: linkAPIServer, Code: cmp.Or(apiCodes[p.Kind], fault.APINotReady), Cause: "the API server at " + p.Target + " cannot be used: " + p.Detail}
	} else if code, line := lastFault(e.attempts(), e.network.endpointOr(e.Kubeadm.Endpoint)); code != "" && !isTokenFault(code) {
		d = &Diagnosis{Link: linkAPIServer, Code: code, Cause: line}
		if p != nil {
			// The probe knows better, unless nothing else is left to explain a join that has ended.
			if e.joinRunning || e.token() != nil || e.clock() != nil || e.kubeletHealth() != nil {
				return nil
			}
			d.Cause = "the API server answers now, but the last attempt failed: " + line
		}
	}
	if d != nil && d.Code == fault.APITLS {
		return e.unlessClock(d)
	}
	return d
}

// ownAPIServer is apiServer for the first control plane, where one that is not up yet is no fault while
// kubeadm waits for it.
func (e *evidence) ownAPIServer() *Diagnosis {
	d := e.apiServer()
	if d == nil || !e.joinRunning || d.Code != fault.APINotReady && d.Code != fault.APIUnreachable {
		return d
	}
	return &Diagnosis{Link: linkKubeadm, Code: fault.JoinPending, Cause: "kubeadm init is still waiting for this node's own API server: " + d.Cause}
}

var apiCodes = map[probe.Kind]fault.Code{
	probe.DNS:         fault.APIDNS,
	probe.TLS:         fault.APITLS,
	probe.Timeout:     fault.APITimeout,
	probe.ProxyFailed: fault.ProxyFailed,
	probe.Refused:     fault.APIUnreachable,
}

func isTokenFault(code fault.Code) bool {
	return code == fault.TokenInvalid || code == fault.CAMismatch
}

func (e *evidence) token() *Diagnosis {
	if e.hasKubeconfig {
		return nil // it has served, and may well have expired since
	}
	switch p := e.network.token; {
	case p == nil:
	case p.Kind == probe.Unauthorized:
		return e.unlessClock(&Diagnosis{Link: linkToken, Code: fault.TokenInvalid, Cause: p.Detail})
	case p.Kind == probe.TLS:
		return &Diagnosis{Link: linkToken, Code: fault.CAMismatch, Cause: p.Detail}
	case p.Kind == probe.HTTP:
		return &Diagnosis{Link: linkAPIServer, Code: fault.APINotReady, Cause: p.Detail}
	}
	switch code, line := lastFault(e.attempts(), e.Kubeadm.Endpoint); code {
	case fault.TokenInvalid:
		return e.unlessClock(&Diagnosis{Link: linkToken, Code: code, Cause: line})
	case fault.CAMismatch:
		return &Diagnosis{Link: linkToken, Code: code, Cause: line}
	}
	return nil
}

// unlessClock names a wrong clock in place of a failure that it would explain.
func (e *evidence) unlessClock(d *Diagnosis) *Diagnosis {
	clock := e.clock()
	if clock == nil {
		return d
	}
	if !strings.Contains(clock.Cause, d.Cause) {
		clock.Logs = []string{d.Cause}
	}
	return clock
}

func (e *evidence) clock() *Diagnosis {
	var cause string
	premature := slices.IndexFunc(e.Certificates, func(c kubeadm.Certificate) bool { return c.Premature(e.Now) })
	switch p := e.network.clock; {
	case p != nil && p.Kind != probe.OK:
		cause = p.Detail
	case p != nil: // the server's time outweighs old logs
	case premature >= 0:
		c := e.Certificates[premature]
		cause = fmt.Sprintf("the clock says %s, but %s was issued at %s", diagnose.Timestamp(e.Now), c.Path, diagnose.Timestamp(c.NotBefore))
	default:
		// A certificate that seems to have expired may have; one from the future cannot be.
		if line := lastMatch(e.attempts(), func(l string) bool { return strings.Contains(l, outsideValidity) && strings.Contains(l, " is before ") }); line != "" {
			cause = "the clock is behind: " + line
		}
	}
	if cause == "" {
		return nil
	}
	return &Diagnosis{Link: linkClock, Code: fault.ClockWrong, Cause: cause}
}

// kubeletHealth passes over a kubelet without kubeadm's config, which exits until it has one.
func (e *evidence) kubeletHealth() *Diagnosis {
	if !e.kubeletConfigured && !e.hasKubeconfig {
		return nil
	}
	return e.down(desired.Kubelet, linkKubelet, fault.KubeletDown, e.kubeletLog)
}

func (e *evidence) kubelet() *Diagnosis {
	for _, c := range e.Certificates {
		if c.Path == kubeadm.ClientCertificate && !e.Now.Before(c.NotAfter) {
			return &Diagnosis{Link: linkKubelet, Code: fault.CertificateExpired, Cause: "the kubelet's client certificate expired at " + diagnose.Timestamp(c.NotAfter)}
		}
	}
	if d := e.kubeletHealth(); d != nil {
		return d
	}
	if line := registration(e.kubeletLog); line != "" && !strings.Contains(line, registered) {
		return &Diagnosis{Link: linkKubelet, Code: fault.NotRegistered, Cause: "the kubelet cannot register: " + line}
	}
	return nil
}

// join says where the join stands when no link is broken.
func (e *evidence) join() *Diagnosis {
	logs := last(e.kubeadmLog, shownLines)
	switch line := lastError(e.kubeadmLog); {
	case e.joinRunning && e.joinOverdue:
		return &Diagnosis{Link: linkKubeadm, Code: fault.JoinPending, Cause: "kubeadm is still running, and no broken link was found", Logs: logs}
	case e.joinRunning:
		return &Diagnosis{Link: linkKubeadm, Code: fault.JoinPending, Cause: "kubeadm is running"}
	case line != "" && e.Kubeadm.Path != "":
		return &Diagnosis{Link: linkKubeadm, Code: fault.JoinFailed, Cause: "the join failed: " + line, Logs: logs}
	case e.joinFailed && len(e.kubeadmLog) > 0:
		return &Diagnosis{Link: linkKubeadm, Code: fault.JoinFailed, Cause: "the join ended without success", Logs: logs}
	case e.hasKubeconfig:
		return &Diagnosis{Link: linkKubelet, Code: fault.NotRegistered, Cause: "the kubelet has its credentials, but kubeadm has not reported success", Logs: logs}
	case e.probes() != nil:
		return e.probes()
	case e.Kubeadm.Path == "":
		return &Diagnosis{Link: linkKubeadm, Code: fault.JoinNotStarted, Cause: "the node has no kubeadm config"}
	}
	return &Diagnosis{Link: linkKubeadm, Code: fault.JoinNotStarted, Cause: "kubeadm has not run with " + e.Kubeadm.Path, Logs: logs}
}

// probes names a proxy or a mirror that fails. A pull goes on to the next endpoint, so this comes last.
func (e *evidence) probes() *Diagnosis {
	if p := e.network.proxy; p != nil && p.Kind != probe.OK {
		return &Diagnosis{Link: linkNetwork, Code: fault.ProxyFailed, Cause: p.Detail}
	}
	for _, p := range e.network.mirrors {
		if p.Kind != probe.OK {
			return &Diagnosis{
				Link: linkNetwork, Code: fault.ProbeFailed, Cause: fmt.Sprintf("%s: %s: %s", p.Target, p.Kind, p.Detail),
				Fix: "Repair the mirror, or its credentials in the config and run `nodeagent apply --probe`.",
			}
		}
	}
	return nil
}
