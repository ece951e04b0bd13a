package status

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	// Under cloud-init, kubeadm runs in this unit and writes to this file.
	cloudFinalUnit = "cloud-final.service"
	cloudInitLog   = "/var/log/cloud-init-output.log"

	unknownState = "unknown"
	logDepth     = 300
)

// evidence is what the diagnosis rests on. Its texts have been redacted.
type evidence struct {
	now  time.Time
	live bool

	// configError is why the config on disk, or the state, cannot be used now.
	configError *report.Error
	// lastError is that of the last run with the config on disk.
	lastError *report.Error
	applied   bool
	hold      *report.Hold
	unmounted []desired.Disk

	services []Service
	// The logs are oldest first.
	bootLog, containerdLog, kubeletLog, kubeadmLog []string

	pauseImage   string
	pauseMissing bool

	kubeadm      kubeadm.Config
	certificates []kubeadm.Certificate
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
		now: n.Now, live: n.Observer != nil, services: []Service{}, joinOverdue: opts.JoinOverdue,
		configError: n.ConfigError, applied: n.State.Applied, unmounted: n.Unmounted,
		kubeadm: n.Kubeadm, certificates: n.Certificates, kubeadmLog: n.Lines(tail(root, cloudInitLog)),
		kubeletConfigured: root.Exists(kubeletflags.MainConfig), hasKubeconfig: root.Exists(facts.KubeletKubeconfig),
		hasPods: len(pods) > len(staticPods), sentinel: root.Exists(facts.BootstrapSentinel),
	}
	if e.configError == nil {
		e.configError = n.Plan.Error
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
	if e.live {
		e.observe(ctx, n, opts)
	} else {
		e.notes = append(e.notes, "--root has no services, mounts or journal to look at")
	}
	e.joinFailed = !e.sentinel && (e.joinFailed || e.joinOverdue)
	return e
}

// observe asks everything at once, so that whatever hangs costs its deadline only once.
func (e *evidence) observe(ctx context.Context, n *agent.Snapshot, opts Options) {
	o := n.Observer
	names := []string{desired.Nodeagent, desired.Containerd, desired.Kubelet, paths.KubeadmUnit, paths.TeleportUnit, desired.Auditd, cloudFinalUnit}
	var (
		wg                            sync.WaitGroup
		units                         []facts.UnitStatus
		unitsErr, containerd, kubelet error
		kubeadmJournal                []string
	)
	wg.Go(func() { units, unitsErr = o.Units(ctx, names...) })
	wg.Go(func() { containerd = o.Healthy(ctx, desired.Containerd) })
	wg.Go(func() { kubelet = o.Healthy(ctx, desired.Kubelet) })
	for unit, log := range map[string]*[]string{desired.Nodeagent: &e.bootLog, desired.Containerd: &e.containerdLog, desired.Kubelet: &e.kubeletLog, paths.KubeadmUnit: &kubeadmJournal} {
		wg.Go(func() { *log = n.Lines(o.Logs(ctx, unit, logDepth)) })
	}
	if opts.hasImage != nil && e.pauseImage != "" {
		wg.Go(func() {
			has, err := opts.hasImage(ctx, e.pauseImage)
			e.pauseMissing = err == nil && !has
		})
	}
	wg.Wait()

	if len(kubeadmJournal) > 0 {
		e.kubeadmLog = kubeadmJournal
	}
	if unitsErr != nil {
		e.notes = append(e.notes, string(fault.CodeOf(unitsErr))+": "+n.Line(unitsErr.Error()))
		units = nil
		for _, name := range names[:3] {
			units = append(units, facts.UnitStatus{Name: name, Load: unknownState, Active: unknownState, Sub: unknownState})
		}
	}
	for _, u := range units {
		s := Service{UnitStatus: u, Healthy: u.Active == "active" || u.Active == "reloading"}
		switch u.Name {
		case desired.Containerd:
			s.check(containerd, n)
		case desired.Kubelet:
			s.check(kubelet, n)
		case paths.KubeadmUnit:
			s.Healthy = u.Active != "failed"
			e.joinFailed = e.joinFailed || u.Active == "failed"
			e.joinRunning = e.joinRunning || underWay(u)
		case cloudFinalUnit:
			if strings.HasPrefix(e.kubeadm.Path, "/run/") {
				e.joinFailed = e.joinFailed || ended(u)
				e.joinRunning = e.joinRunning || underWay(u)
			}
			continue
		}
		if required := slices.Contains(names[:3], u.Name); required || u.Load == "loaded" {
			e.services = append(e.services, s)
		}
	}
}

// check records a health check's answer, which counts for more than the unit's state.
func (s *Service) check(err error, n *agent.Snapshot) {
	if s.Healthy = fault.CodeOf(err) != fault.Unhealthy; err != nil {
		s.Detail = strings.TrimPrefix(n.Line(err.Error()), s.Name+" is not healthy: ")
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

// tail returns the last lines of a log file, however large it has grown.
func tail(root tree.Root, name string) []string {
	const window = 128 << 10
	resolved, err := root.Resolve(name)
	info, statErr := root.Stat(name)
	if err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(root.Host(resolved))
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-window), window))
	if info.Size() > window {
		_, content, _ = bytes.Cut(content, []byte("\n")) // half a line may hold half a secret
	}
	return last(strings.Split(string(content), "\n"), logDepth)
}

func last(lines []string, n int) []string { return lines[max(0, len(lines)-n):] }

// CloudInitLog returns the end of cloud-init's output, not yet redacted.
func CloudInitLog(root tree.Root) []string { return tail(root, cloudInitLog) }
