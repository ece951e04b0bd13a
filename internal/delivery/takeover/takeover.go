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
	// Hint is what the operator can do about a Mixed conflict, if there is more to say than to take that part out.
	Hint string
	// MoveTo is set for a file that is not removed, but becomes this secret file of the config.
	MoveTo string
	Loss   Loss
}

// Delivery is how the config and its secrets reach the node.
type Delivery struct {
	// Paths are those that nodeagent adds to the object itself.
	Paths []string
	// SecretKeys has NAME/KEY for each of them that comes from a Secret.
	SecretKeys map[string]string
	// Moves has the secret file that each of these files of the object is to become.
	Moves map[string]string
	// Substituted is set if clusterctl has yet to fill in the object's variables.
	Substituted bool
}

// Jobs is what nodeagent will do on a pool's nodes, as far as is known offline.
type Jobs struct {
	Delivery
	loaded   *config.Loaded
	compiled *pipeline.Result
	// privateAPI is set where nodeagent points the API server's name at the node itself.
	privateAPI bool

	// custom are the config's files and units. files and units lack them.
	custom  map[string]desired.File
	files   map[string][]byte
	units   map[string]desired.Unit
	dirs    []string
	kubelet kubeletconf.Settings
}

// New takes a config with the pool's identity in it, and its offline compile.
func New(loaded *config.Loaded, compiled *pipeline.Result, delivery Delivery) *Jobs {
	j := &Jobs{
		Delivery: delivery, loaded: loaded, compiled: compiled, custom: map[string]desired.File{},
		privateAPI: loaded.Config.Cluster.Private && loaded.Config.Node.IsControlPlane(),
		files:      map[string][]byte{}, units: map[string]desired.Unit{}, kubelet: kubeletconf.Settings{},
	}
	for _, state := range []desired.State{compiled.Node, compiled.Teleport} {
		for _, f := range state.Files {
			if f.Custom {
				j.custom[f.Path] = f
			} else {
				j.files[f.Path] = f.Content
			}
		}
		for _, u := range state.Units {
			if !u.Custom {
				j.units[u.Name] = u
			}
		}
		for _, d := range state.Dirs {
			j.dirs = append(j.dirs, d.Path)
		}
	}
	_ = j.kubelet.Merge(kubeletflags.ConfigFile, j.files[kubeletflags.ConfigFile]) // our own JSON
	return j
}

func (j *Jobs) delivers(path string) bool { return slices.Contains(j.Paths, path) }

func (j *Jobs) owns(path string) bool {
	_, applied := j.files[path]
	_, custom := j.custom[path]
	return applied || custom || j.delivers(path)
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
	// goneUnits are those that set up what the config now does, and are to be removed.
	goneUnits []string
	// setsUpLocal is set if both the object and the config set up the local NVMe disks.
	setsUpLocal bool
}

// Find returns the overlaps in the order of their lines. Removing all that are not Mixed leaves a config that works.
func (j *Jobs) Find(spec *kubeadmspec.Spec) []Overlap {
	s := &search{Jobs: j, spec: spec, found: map[*yamledit.Node]bool{}}
	s.findRendered()
	s.findClock()
	s.findAuthorities()
	s.findLocalDisks()
	s.findFiles()
	s.findUnits()
	s.findSetupUnits()
	s.findCommands()
	s.findFlags()
	s.findDisks()
	s.findDependents()
	s.findEarlyUsers()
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

func change(what string) Loss { return Loss{Changed: []string{what}} }

// unseen is what is lost with a file whose settings cannot be compared.
const unseen = "whatever it holds, which is not in the input or cannot be read"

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
