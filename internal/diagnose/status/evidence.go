package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	unknownState = "unknown"
	logDepth     = 300
)

// evidence is what the diagnosis rests on. The texts that it adds to the snapshot have been redacted.
type evidence struct {
	*agent.Snapshot

	// configError is why the config on disk, or the state, cannot be used now.
	configError *report.Error
	// lastError is that of the last run with the config on disk.
	lastError *report.Error
	hold      *report.Hold

	services []Service
	// The logs are oldest first.
	bootLog, containerdLog, kubeletLog, kubeadmLog []string

	pauseImage   string
	pauseMissing bool

	// kubeletConfigured is set once kubeadm has written the kubelet's config, hasKubeconfig once the kubelet
	// has credentials, and hasPods once the cluster has given it work.
	kubeletConfigured, hasKubeconfig, hasPods, sentinel bool
	joinRunning, joinFailed, joinOverdue                bool

	network network
	notes   []string
}

func collect(ctx context.Context, n *agent.Snapshot, opts Options) *evidence {
	root := n.Root
	pods, _ := root.Glob("/var/lib/kubelet/pods/*")
	staticPods, _ := root.Glob("/etc/kubernetes/manifests/*")
	e := &evidence{
		Snapshot: n, services: []Service{}, joinOverdue: opts.JoinOverdue,
		configError: cmp.Or(n.ConfigError, n.Plan.Error), kubeadmLog: n.Lines(CloudInitLog(root)),
		kubeletConfigured: root.Exists(kubeletflags.MainConfig), hasKubeconfig: root.Exists(facts.KubeletKubeconfig),
		hasPods: len(pods) > len(staticPods), sentinel: root.Exists(facts.BootstrapSentinel),
	}
	// An operator's refused trial says nothing about the node.
	if run := n.LastRun; run != nil && (run.Outcome != report.Refused || run.Command == "boot") && run.Command != "rollback" {
		e.lastError = run.Error
	}
	if hold := n.State.Hold; hold != nil {
		e.hold = &report.Hold{Time: hold.Time, Reason: n.Line(hold.Reason)}
	}
	for _, w := range n.Plan.Warnings {
		if w.Code != fault.Held {
			e.notes = append(e.notes, string(w.Code)+": "+w.Message)
		}
	}
	if n.Compiled() {
		e.pauseImage = n.Resolved.SandboxImage
	}
	if n.Observer != nil {
		e.observe(ctx, opts)
		e.judgeUnits()
	} else {
		e.notes = append(e.notes, "--root has no services, mounts or journal to look at")
	}
	e.joinFailed = !e.sentinel && (e.joinFailed || e.joinOverdue)
	return e
}

// observe asks for the logs and the pause image at once, so that whatever hangs costs its deadline only once.
func (e *evidence) observe(ctx context.Context, opts Options) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for unit, log := range map[string]*[]string{desired.Nodeagent: &e.bootLog, desired.Containerd: &e.containerdLog, desired.Kubelet: &e.kubeletLog, paths.KubeadmUnit: &e.kubeadmLog} {
		wg.Go(func() {
			if lines := e.Lines(e.Observer.Logs(ctx, unit, logDepth)); len(lines) > 0 {
				*log = lines
			}
		})
	}
	if opts.hasImage != nil && e.pauseImage != "" {
		wg.Go(func() {
			has, err := opts.hasImage(ctx, e.pauseImage)
			e.pauseMissing = err == nil && !has
		})
	}
}

// judgeUnits lists the services, and learns from kubeadm's unit where the join stands.
func (e *evidence) judgeUnits() {
	if err := e.UnitsError; err != nil {
		e.notes = append(e.notes, string(err.Code)+": "+err.Message)
	}
	required := []string{desired.Nodeagent, desired.Containerd, desired.Kubelet}
	for _, name := range append(required, paths.KubeadmUnit, paths.TeleportUnit, desired.Auditd) {
		u := e.Units[name]
		s := Service{UnitStatus: u.UnitStatus, Healthy: u.Up()}
		if e.UnitsError != nil {
			s.UnitStatus = facts.UnitStatus{Name: name, Load: unknownState, Active: unknownState, Sub: unknownState}
		}
		switch name {
		case desired.Containerd, desired.Kubelet:
			// A health check counts for more than the unit's state.
			s.Healthy = fault.CodeOf(u.Health) != fault.Unhealthy
			if u.Health != nil {
				s.Detail = strings.TrimPrefix(e.Line(u.Health.Error()), name+" is not healthy: ")
			}
		case paths.KubeadmUnit:
			s.Healthy = u.Active != "failed"
			e.joinFailed = u.Active == "failed"
			e.joinRunning = underWay(u.UnitStatus)
		}
		if slices.Contains(required, name) || u.Load == "loaded" {
			e.services = append(e.services, s)
		}
	}
	if u := e.Units[kubeadm.CloudInitUnit]; strings.HasPrefix(e.Kubeadm.Path, "/run/") {
		e.joinFailed = e.joinFailed || ended(u.UnitStatus)
		e.joinRunning = e.joinRunning || underWay(u.UnitStatus)
	}
}

func underWay(u facts.UnitStatus) bool { return u.Active == "activating" || u.Job == "start" }

// ended reports whether a oneshot that remains after its exit has run.
func ended(u facts.UnitStatus) bool {
	return u.Active == "failed" || u.Active == "active" && u.Sub == "exited"
}

func findService(services []Service, name string) (Service, bool) {
	if i := slices.IndexFunc(services, func(s Service) bool { return s.Name == name }); i >= 0 {
		return services[i], true
	}
	return Service{}, false
}
