// Package status sums a node up on one screen, and names the first broken link on its way into the cluster.
// Reading the evidence and judging it are apart, and the judging is pure.
package status

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/host/cri"
	"github.com/nodeagent/nodeagent/internal/host/probe"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Report is a node's status. Nothing in it is secret.
type Report struct {
	Live bool `json:"live"`
	// Joined takes more than kubelet.conf, which a kubelet also writes when it cannot register.
	Joined bool `json:"joined"`
	// Diagnosis is the first broken link. It is nil for a joined node with nothing known to be wrong.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`

	// ConfigHash is that of the config on disk, and AppliedHash that of the one last applied.
	ConfigHash  string               `json:"configHash,omitempty"`
	AppliedHash string               `json:"appliedHash,omitempty"`
	Generation  int                  `json:"generation,omitempty"`
	LastRun     *report.Run          `json:"lastRun,omitempty"`
	Kubelet     *kubeletplan.Summary `json:"kubelet,omitempty"`
	Hold        *report.Hold         `json:"hold,omitempty"`
	// Pending is set while a change made at boot waits to be confirmed.
	Pending bool `json:"pending,omitempty"`

	Services []Service `json:"services"`
	Teleport Teleport  `json:"teleport"`
	Probes   []Probe   `json:"probes"`
	Notes    []string  `json:"notes,omitempty"`
}

// Diagnosis is a broken link, and how to fix it.
type Diagnosis struct {
	Link  string     `json:"link"`
	Code  fault.Code `json:"code"`
	Cause string     `json:"cause"`
	Fix   string     `json:"fix"`
	Logs  []string   `json:"logs,omitempty"`
}

// The links of a node's way into the cluster, in the order in which they are judged.
const (
	linkConfig     = "config"
	linkDisk       = "disk"
	linkContainerd = "containerd"
	linkPauseImage = "pause-image"
	linkAPIServer  = "api-server"
	linkToken      = "join-token"
	linkClock      = "clock"
	linkKubelet    = "kubelet"
	// linkKubeadm is named when no link is broken and the node has still not joined.
	linkKubeadm = "kubeadm"
	// linkNetwork is a proxy or a mirror that fails although no other link does.
	linkNetwork = "network"
)

// Service is a unit's state. Active is "unknown" when systemd does not answer.
type Service struct {
	facts.UnitStatus
	Healthy bool `json:"healthy"`
	// Detail says why a health check failed.
	Detail string `json:"detail,omitempty"`
}

// Probe is one question to the network.
type Probe struct {
	// Check is proxy, api-server, join-token, clock or mirror.
	Check  string `json:"check"`
	Target string `json:"target"`
	probe.Result
}

// Options steer Run.
type Options struct {
	// Probe asks the network even when no join has failed.
	Probe bool
	// Offline keeps from asking it even when one has.
	Offline bool
	// JoinOverdue treats a join that has not succeeded yet as one that has failed.
	JoinOverdue bool

	hasImage func(ctx context.Context, ref string) (bool, error)
}

// Run never fails: what it cannot learn is a note.
func Run(ctx context.Context, n *agent.Snapshot, opts Options) *Report {
	if n.Root.Live() {
		opts.hasImage = func(ctx context.Context, ref string) (bool, error) { return cri.HasImage(ctx, cri.Socket, ref) }
	}
	e := collect(ctx, n, opts)
	if opts.Probe || !opts.Offline && n.Observer != nil && e.joinFailed && e.nodeagentPassed() && (e.joinOverdue || !e.joined()) {
		e.network = probeAll(ctx, e)
	}
	r := &Report{
		Live: n.Observer != nil, Joined: e.joined(), Diagnosis: firstBrokenLink(e),
		ConfigHash: n.OnDisk.Plan.ConfigHash, AppliedHash: n.State.ConfigHash, Generation: n.Plan.Generation,
		LastRun: n.LastRun, Kubelet: n.Plan.Kubelet, Pending: n.State.Pending, Hold: e.hold,
		Services: e.services, Teleport: teleportState(n, e.services), Probes: e.network.list(), Notes: e.notes,
	}
	if r.LastRun != nil && r.LastRun.Kubelet != nil && r.LastRun.Error == nil {
		r.Kubelet = r.LastRun.Kubelet // what was applied, whatever the config says by now
	}
	if d := r.Diagnosis; d != nil {
		d.Cause = n.Line(d.Cause)
	}
	for i := range r.Probes {
		r.Probes[i].Detail = n.Line(r.Probes[i].Detail)
	}
	return r
}
