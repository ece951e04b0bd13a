package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/compile/compare"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// RolloutPod is one pod of a rollout's DaemonSet.
type RolloutPod struct {
	UID string
	// Paced is false for the pods with which a DaemonSet is created, since those start all at once.
	Paced    bool
	Revision config.Rollout
}

// attempt is what the last pod came to. A pod tries only once, since a try may restart the node's services.
type attempt struct {
	Pod     string `json:"pod"`
	Problem string `json:"problem,omitempty"`
	// Unpaced stays set until a pod has been ready. Kubernetes replaces pods that are not ready all at once, too.
	Unpaced bool `json:"unpaced,omitempty"`
}

const attemptFile = paths.StateDir + "/rollout-attempt.json"

func (a *Agent) lastAttempt() (last attempt) {
	if data, err := a.Root.ReadFile(attemptFile); err == nil && json.Unmarshal(data, &last) != nil {
		return attempt{Unpaced: true}
	}
	return last
}

// RollOut brings the node to a pod's revision, as far as it can. The run is nil unless it came to an apply.
func (a *Agent) RollOut(ctx context.Context, pod RolloutPod) (*report.Run, error) {
	last := a.lastAttempt()
	if last.Pod == pod.UID {
		return nil, nil
	}
	// On a new node, the boot's own change is settled first. confirm waits for the same.
	_ = a.AwaitServices(ctx)
	r := a.begin("apply", engine.Manual)
	defer r.engine.Close()
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	this := attempt{Pod: pod.UID, Unpaced: !pod.Paced || last.Unpaced}
	run, err := r.rollOut(ctx, pod.Revision, &this.Unpaced)
	if fault.CodeOf(err) == fault.Interrupted {
		return run, err // the pod tries again if it is started again
	}
	if err != nil {
		this.Problem = r.redactor().Own(err.Error())
	}
	content, _ := json.Marshal(this) // it holds only text
	return run, r.engine.WriteInput(attemptFile, content)
}

func (r *run) rollOut(ctx context.Context, revision config.Rollout, unpaced *bool) (*report.Run, error) {
	a := r.agent
	earlier, _ := config.ReadRollout(a.Root) // a damaged one is replaced
	revision = withEarlierSecrets(revision, earlier)
	record := r.engine.Record()
	current, next := loadStored(record.Inputs()), a.readWith(&revision, record)
	r.inputs = append(r.inputs, next)
	same := sameConfig(current, next)
	if *unpaced = *unpaced && !same; *unpaced {
		return nil, fault.New(fault.NotRolledOut, "this node runs config %s or other secrets, and a new DaemonSet would change all nodes at once: create it with what they run, then change it", current.stored.Hash)
	}

	machine := a.readFacts(ctx)
	if why := needs(compare.NewNodes, a.readWith(nil, record), next, machine); why != "" {
		return nil, fault.New(fault.NotRolledOut, "this change needs new nodes, and was not applied: %s", why)
	}
	if err := r.writeRollout(&revision); err != nil {
		return nil, err
	}
	if why := needs(compare.Reboot, current, next, machine); why != "" {
		return nil, fault.New(fault.NotRolledOut, "this change needs a reboot, which will apply it; drain the node first: %s", why)
	}
	if same && record.Hold == nil && a.Inspect(ctx, nil).Plan.Outcome == report.Changed {
		return nil, nil // repairing drift is not this pod's job, and in a new DaemonSet would not be paced
	}

	// A wrong password stops no service, so only the mirror can tell.
	err := r.apply(ctx, ApplyOptions{Probe: current.Fingerprint("containerd") != next.Fingerprint("containerd")})
	if hold := r.engine.Record().Hold; err != nil && (hold == nil || !a.holds(hold)) {
		// Nothing would keep a boot from trying it.
		if restoreErr := r.writeRollout(earlier); restoreErr != nil {
			r.warn(fault.CodeOf(restoreErr), restoreErr.Error())
		}
	}
	if run := r.publish(err); run.Error != nil {
		return run, fault.New(run.Error.Code, "%s: %s: %s", run.Outcome, run.Error.Code, run.Error.Message)
	}
	return r.Run, nil
}

// withEarlierSecrets keeps a revision that brings no value for a file from bringing the node's first one back.
func withEarlierSecrets(revision config.Rollout, earlier *config.Rollout) config.Rollout {
	if earlier == nil {
		return revision
	}
	revision.SecretsRevision = cmp.Or(revision.SecretsRevision, earlier.SecretsRevision)
	for _, f := range earlier.SecretFiles {
		if !slices.ContainsFunc(revision.SecretFiles, func(s config.Source) bool { return s.Name == f.Name }) {
			revision.SecretFiles = append(slices.Clip(revision.SecretFiles), f)
		}
	}
	return revision
}

func (r *run) writeRollout(revision *config.Rollout) error {
	if revision == nil {
		return r.engine.RemoveScratch(paths.Rollout)
	}
	content, _ := json.Marshal(revision) // it holds only text and bytes
	return r.engine.WriteInput(paths.Rollout, content)
}

// readWith loads the config that the node would have with this revision, or as its template delivered it.
func (a *Agent) readWith(revision *config.Rollout, record state.Record) *input {
	in := &input{Loaded: config.Load(config.SourcesWith(a.Root, revision)), rollout: revision}
	a.readSecrets(in, record.Inputs().Overrides, nil)
	return in
}

// sameConfig does not mind that inject spells the default role out.
func sameConfig(a, b *input) bool {
	fingerprint := func(l config.Loaded) string {
		l.Config.Node.Role = cmp.Or(l.Config.Node.Role, spec.RoleWorker)
		return l.Fingerprint()
	}
	return a.Parsed && b.Parsed && len(b.Problems.Errors()) == 0 && fingerprint(*a.Loaded) == fingerprint(*b.Loaded)
}

// needs gives the reasons for one need. A config with an error has none: apply names the error.
func needs(need compare.Need, from, to *input, machine facts.Facts) string {
	offline := gather.Offline(gather.Stated{
		CPUs: machine.CPUs, MemoryBytes: machine.MemoryBytes, Kubelet: &machine.Kubelet.Version, Containerd: &machine.Containerd.Version,
	})
	old, next := compare.Compile(from.Loaded, offline), compare.Compile(to.Loaded, offline)
	if len(slices.Concat(old.Compiled.Problems, next.Compiled.Problems).Errors()) > 0 {
		return ""
	}
	var why []string
	for _, reason := range compare.Reasons(old, next) {
		if reason.Needs == need {
			why = append(why, reason.Why)
		}
	}
	return strings.Join(why, "; ")
}

// RolledOut returns nil if the node runs the pod's revision, and is healthy.
func (a *Agent) RolledOut(ctx context.Context, pod RolloutPod) error {
	last := a.lastAttempt()
	r, err := a.beginPlan()
	if err != nil {
		return err
	}
	record := r.engine.Record()
	earlier, _ := config.ReadRollout(a.Root) // without it, the secrets differ
	switch next := a.readWith(new(withEarlierSecrets(pod.Revision, earlier)), record); {
	case last.Pod != pod.UID:
		return fault.New(fault.NotRolledOut, "the change is under way")
	case !sameConfig(loadStored(record.Inputs()), next):
		return fault.New(fault.NotRolledOut, "%s", cmp.Or(last.Problem, "the node has since been given another config"))
	case record.Pending:
		return fault.New(fault.NotRolledOut, "the change was made at boot, and is yet to be confirmed")
	}
	for _, service := range nodePart.Services {
		if a.Live != nil && err == nil {
			err = a.Live.Healthy(ctx, service.Unit)
		}
	}
	return err
}
