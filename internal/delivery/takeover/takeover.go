// Package takeover finds what, in an operator's kubeadm config, does a job that nodeagent now does. It judges by
// what a file, unit, command or flag does, never by who wrote it. It does no I/O.
package takeover

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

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

func (j *Jobs) isCustom(path string) bool {
	_, ok := j.custom[path]
	return ok
}

func (j *Jobs) owns(path string) bool {
	_, applied := j.files[path]
	return applied || j.isCustom(path) || j.delivers(path)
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

func (s *search) add(overlap Overlap) {
	if !s.isGone(overlap.Node) {
		s.overlaps = append(s.overlaps, overlap)
		s.found[overlap.Node] = !overlap.Mixed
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
