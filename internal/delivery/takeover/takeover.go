// Package takeover finds what, in an operator's kubeadm config, does a job that nodeagent now does. It judges by
// what a file, unit, command or flag does, never by who wrote it. It does no I/O.
package takeover

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Overlap is one thing of the operator's.
type Overlap struct {
	Node *yamledit.Node
	// What names the thing, and Why says what it has to do with nodeagent. Neither holds a value that may be secret.
	What, Why string
	// Conflict is set if the thing cannot stay beside nodeagent. Otherwise it has only become needless.
	Conflict bool
	// Mixed is set if it does other jobs too, so that only the operator can change it.
	Mixed bool
	// Guess is set for a command, of which one cannot be sure what it does.
	Guess bool
	Loss  Loss
}

// Jobs is what nodeagent will do on a pool's nodes, as far as is known offline.
type Jobs struct {
	loaded   *config.Loaded
	compiled *pipeline.Result
	// delivered are the paths that nodeagent adds to the object itself.
	delivered []string
	// privateAPI is set where nodeagent points the API server's name at the node itself.
	privateAPI bool

	files   map[string][]byte
	units   map[string]desired.Unit
	dirs    []string
	kubelet kubeletconf.Settings
}

// New takes a config with the pool's identity in it, its offline compile, and the paths that deliver it.
func New(loaded *config.Loaded, compiled *pipeline.Result, delivered []string) *Jobs {
	j := &Jobs{
		loaded: loaded, compiled: compiled, delivered: delivered,
		privateAPI: loaded.Config.Cluster.Private && loaded.Config.Node.IsControlPlane(),
		files:      map[string][]byte{}, units: map[string]desired.Unit{}, kubelet: kubeletconf.Settings{},
	}
	for _, state := range []desired.State{compiled.Node, compiled.Teleport} {
		for _, f := range state.Files {
			j.files[f.Path] = f.Content
		}
		for _, u := range state.Units {
			j.units[u.Name] = u
		}
		for _, d := range state.Dirs {
			j.dirs = append(j.dirs, d.Path)
		}
	}
	_ = j.kubelet.Merge(kubeletflags.ConfigFile, j.files[kubeletflags.ConfigFile]) // our own JSON
	return j
}

func (j *Jobs) delivers(path string) bool { return slices.Contains(j.delivered, path) }

func (j *Jobs) owns(path string) bool {
	_, applied := j.files[path]
	return applied || j.delivers(path)
}

func (j *Jobs) runs(unit string) bool {
	return j.units[unit].WantedBy != "" || j.delivers(desired.UnitDir+"/"+unit)
}

// search is one run of Find.
type search struct {
	*Jobs
	spec     *kubeadmspec.Spec
	overlaps []Overlap
	// found holds the nodes of the overlaps that can be removed.
	found map[*yamledit.Node]bool
}

// Find returns the overlaps in the order of their lines. Removing all that are not Mixed leaves a config that works.
func (j *Jobs) Find(spec *kubeadmspec.Spec) []Overlap {
	s := &search{Jobs: j, spec: spec, found: map[*yamledit.Node]bool{}}
	s.findRendered()
	s.findFiles()
	s.findUnits()
	s.findCommands()
	s.findFlags()
	s.findDisks()
	s.findDependents()
	slices.SortStableFunc(s.overlaps, func(a, b Overlap) int { return a.Node.Line - b.Node.Line })
	return s.overlaps
}

func (s *search) add(f Overlap) {
	if !s.isGone(f.Node) {
		s.overlaps = append(s.overlaps, f)
		s.found[f.Node] = !f.Mixed
	}
}

// isGone reports whether the node, or one that holds it, is to be removed.
func (s *search) isGone(node *yamledit.Node) bool {
	for ; node != nil; node = node.Parent() {
		if s.found[node] {
			return true
		}
	}
	return false
}

// settings are the values of a file, by a name that may be shown.
type settings map[string]string

// Loss names what the operator sets and nodeagent does not, or not to the same value.
type Loss struct{ Missing, Changed []string }

func lose(what string) Loss { return Loss{Missing: []string{what}} }

// IsZero reports whether nothing is lost.
func (d Loss) IsZero() bool { return len(d.Missing)+len(d.Changed) == 0 }

func (d Loss) plus(other Loss) Loss {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Loss{union(d.Missing, other.Missing), union(d.Changed, other.Changed)}
}

func (theirs settings) minus(ours settings) (d Loss) {
	for _, key := range slices.Sorted(maps.Keys(theirs)) {
		switch value, ok := ours[key]; {
		case !ok:
			d.Missing = append(d.Missing, key)
		case !kubeletconf.SameValue(value, theirs[key]):
			d.Changed = append(d.Changed, key)
		}
	}
	return d
}

func (d Loss) String() string {
	var parts []string
	if len(d.Missing) > 0 {
		parts = append(parts, "lost: "+strings.Join(d.Missing, ", "))
	}
	if len(d.Changed) > 0 {
		parts = append(parts, "changed: "+strings.Join(d.Changed, ", "))
	}
	return strings.Join(parts, "; ")
}
