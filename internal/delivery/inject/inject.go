// Package inject puts nodeagent into an operator's own Cluster API manifests. It does no I/O.
//
// It finds the targets, which are the kubeadm configs of Linux nodes, and for each compiles the config, compares
// the result with what the object does already, and adds nodeagent's files and commands.
package inject

import (
	"fmt"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/vmsize"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// The limits of one run, which bound its memory.
const (
	// MaxInput is in bytes.
	MaxInput   = 64 << 20
	maxTargets = 10000
)

// Layer is more config, for the objects whose name matches Glob.
type Layer struct {
	Glob    string
	Sources []config.Source
}

// Options are inject's flags, with the files that they name already read.
type Options struct {
	Config []config.Source
	For    []Layer
	// Only, unless empty, lists the globs of which an object's name must match one.
	Only                           []string
	Replace, HashNames, Autoscaler bool
	// Size is that of --vm-size, for the pools whose manifests do not tell theirs.
	Size vmsize.Size

	// Facts are those stated on the command line. An assumed kubelet version gives way to the manifests'.
	Facts    facts.Facts
	Binary   delivery.Binary
	Embedded map[string][]byte
	Secrets  delivery.Secrets
}

// Result is the outcome of a run. With an error among the Problems, only they are meaningful.
type Result struct {
	Output []byte
	// Changes has a note for each object that differs from the input.
	Changes  diag.Problems
	Problems diag.Problems
}

// run is the state of one call of Inject.
type run struct {
	Options
	stream   *stream
	problems diag.Problems
	reported map[string]bool

	configs     map[string]*loadedConfig
	fileNodes   map[delivery.File]func() *yamledit.Node
	secretFiles []string
}

// Inject returns the manifests with nodeagent in them, as one stream.
func Inject(manifests []config.Source, opts Options) Result {
	result := inject(manifests, opts)
	opts.hideQuoted(result.Problems, manifests)
	return result
}

func inject(manifests []config.Source, opts Options) Result {
	r := &run{
		Options: opts, reported: map[string]bool{},
		configs:   map[string]*loadedConfig{},
		fileNodes: map[delivery.File]func() *yamledit.Node{},
	}
	if r.stream, r.problems = readStream(manifests); r.failed() {
		return Result{Problems: r.problems}
	}
	if layer, ok := r.stream.functionConfig(); ok {
		r.Config = append(slices.Clone(r.Config), layer)
	}
	if len(r.Config) == 0 {
		r.report(diag.Problem{Severity: diag.Error, Message: "no config", Hint: "name one with --config"})
		return Result{Problems: r.problems}
	}

	r.secretFiles = r.allSecretFiles()
	targets := r.findTargets()
	if len(targets) > maxTargets {
		r.report(diag.Problem{Severity: diag.Error, Hint: "inject them in several runs",
			Message: fmt.Sprintf("the input has %d kubeadm configs, and the limit is %d", len(targets), maxTargets)})
		return Result{Problems: r.problems}
	}
	r.injectAll(targets)
	r.checkMatches(targets)
	if r.failed() {
		return Result{Problems: r.problems}
	}
	r.rename(targets)
	return r.result()
}

func (r *run) injectAll(targets []*target) {
	inClass := map[*object][]*target{}
	for _, t := range targets {
		if t.slot == nil {
			r.injectDirectly(t)
			continue
		}
		inClass[t.slot.class] = append(inClass[t.slot.class], t)
		t.chosen++
	}
	for _, class := range r.stream.objects {
		if inClass[class] == nil {
			continue
		}
		if r.Autoscaler {
			r.report(withHint(class.problem(diag.Warning, nil, "--autoscaler passes over it: each Cluster chooses its pools' sizes"),
				"annotate the pools in each Cluster's topology, with the figures of nodeagent reserve --vm-size"))
		}
		r.injectClass(class, inClass[class])
	}
}

func (r *run) result() Result {
	output, problems := r.stream.print()
	result := Result{Output: output, Problems: append(r.problems, problems...)}
	for _, o := range r.stream.objects {
		if o.node.Changed() {
			result.Changes = append(result.Changes, o.problem(diag.Note, o.node, "inject would change this"))
		}
	}
	return result
}

// checkMatches makes sure that a slip in a name does not pass for success.
func (r *run) checkMatches(targets []*target) {
	check := func(flag, glob string) {
		if len(targets) > 0 && !slices.ContainsFunc(targets, func(t *target) bool { return t.matches(glob) }) {
			r.report(diag.Problem{Severity: diag.Warning, Message: fmt.Sprintf("%s %q matches no object", flag, glob), Hint: r.namesHint()})
		}
	}
	for _, layer := range r.For {
		check("--for", layer.Glob)
	}
	for _, glob := range r.Only {
		check("--only", glob)
	}
	switch {
	case len(targets) > 0 || r.failed():
	case len(r.Only) > 0:
		r.report(diag.Problem{Severity: diag.Error, Message: "--only matches nothing to inject into", Hint: r.namesHint()})
	default:
		r.report(diag.Problem{
			Severity: diag.Error, Message: "the input has nothing to inject into",
			Hint: "it needs a KubeadmConfigTemplate, KubeadmConfig, KubeadmControlPlane or KubeadmControlPlaneTemplate for Linux",
		})
	}
}

func (r *run) namesHint() string {
	const most = 8
	var names []string
	for _, o := range r.stream.objects {
		if o.specPath() != nil && len(names) < most {
			names = append(names, o.baseName())
		}
	}
	return fmt.Sprintf("the glob is matched against whole names, such as %q", names)
}

// matches reports whether the glob matches the name of the target's object, or of its ClusterClass.
func (t *target) matches(glob string) bool {
	matched, _ := path.Match(glob, t.baseName()) // the command line has checked it
	if !matched && t.slot != nil {
		matched, _ = path.Match(glob, t.slot.class.name)
	}
	return matched
}
