package takeover

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

func (s *search) findFiles() {
	for _, f := range s.spec.Files {
		if overlap, ok := s.judgeFile(f); ok {
			overlap.Node, overlap.What = f.Node, describe(f)
			s.add(overlap)
		}
	}
	for _, link := range s.spec.Links {
		if s.owns(link.Path) {
			s.add(Overlap{Node: link.Node, What: "the link " + link.Path, Why: "nodeagent writes a file there", Conflict: true})
		} else if slices.ContainsFunc(s.Paths, func(p string) bool { return strings.HasPrefix(p, link.Path+"/") }) {
			s.add(Overlap{Node: link.Node, What: "the link " + link.Path, Why: "Flatcar refuses nodeagent's files below it", Conflict: true, Mixed: true})
		}
	}
	for _, dir := range s.spec.Dirs {
		if slices.Contains(s.dirs, dir.Path) && dir.Node.Get("user") == nil && dir.Node.Get("group") == nil {
			s.add(Overlap{Node: dir.Node, What: "the directory " + dir.Path, Why: "nodeagent makes it"})
		}
	}
}

func describe(f kubeadmspec.File) string {
	name, isUnit := strings.CutPrefix(f.Path, desired.UnitDir+"/")
	switch {
	case f.Secret != "":
		return "the file " + f.Path + " (from the Secret " + f.Secret + ")"
	case f.Unit != "" && isUnit && name == f.Unit:
		return "the unit " + name
	case f.Unit != "":
		return "the drop-in " + name
	}
	return "the file " + f.Path
}

func (s *search) judgeFile(f kubeadmspec.File) (Overlap, bool) {
	dir, name := path.Dir(f.Path), path.Base(f.Path)
	switch {
	case s.isCustom(f.Path) && f.Unit == name: // judged with its entry
	case s.isCustom(f.Path):
		return s.judgeCustomFile(f), true
	case s.owns(f.Path):
		return s.judgeSamePath(f), true
	case dir == "/etc/containerd/conf.d" && path.Ext(name) == ".toml":
		return Overlap{Why: "nodeagent's config.toml imports nothing", Conflict: true, Loss: s.lost(f)}, true
	case !f.Known:
	case isSysctlFile(f.Path):
		return s.judgeSysctls(f)
	case s.isKubeletPatch(f.Path):
		return Overlap{Why: "nodeagent configures the kubelet", Loss: s.lost(f)}, true
	case strings.HasPrefix(f.Path, kubeletflags.ConfigDir+"/") && path.Ext(name) == ".conf":
		keys := s.overridden(func(all kubeletconf.Settings) { _ = all.Merge(f.Path, f.Content) }) // the kubelet names a broken file
		return Overlap{Why: "it overrides " + keys, Conflict: true, Loss: s.lost(f)}, keys != ""
	case dir == "/etc/systemd/logind.conf.d":
		return s.judgeLogind(f)
	case dir == desired.UnitDir:
		return s.judgeUnitFile(f, name)
	case path.Dir(dir) == desired.UnitDir && strings.HasSuffix(dir, ".d"):
		return s.judgeUnitFile(f, strings.TrimSuffix(path.Base(dir), ".d"))
	}
	return Overlap{}, false
}

// judgeSamePath lets a file stay whose settings are all ours too: nodeagent replaces it on the node, at no loss.
func (s *search) judgeSamePath(f kubeadmspec.File) Overlap {
	loss := s.lost(f)
	if s.delivers(f.Path) {
		return Overlap{Why: "nodeagent delivers that file, and a path may appear only once", Conflict: true, Loss: loss}
	}
	_, _, known := s.settingsOf(f.Path, nil)
	return Overlap{Why: "nodeagent writes that file", Conflict: !known || !loss.IsZero(), Loss: loss.plus(s.lostHostOptions(f))}
}

// lost compares a file's settings with ours.
func (s *search) lost(f kubeadmspec.File) Loss {
	theirs, ours, known := s.settingsOf(f.Path, f.Content)
	if known && (!f.Known || theirs == nil) {
		return lose(unseen)
	}
	return theirs.minus(ours)
}

func isSysctlFile(name string) bool {
	return name == "/etc/sysctl.conf" || path.Dir(name) == path.Dir(sysctlconf.File) && path.Ext(name) == ".conf"
}

// judgeSysctls leaves a file alone that is mostly about other keys.
func (s *search) judgeSysctls(f kubeadmspec.File) (Overlap, bool) {
	theirs := sysctlSettings(f.Content)
	loss := theirs.minus(s.ourSysctls(theirs))
	mostlyOurs := len(loss.Missing) < len(theirs)-len(loss.Missing)
	if len(loss.Changed) > 0 && path.Base(f.Path) > path.Base(sysctlconf.File) {
		return Overlap{Why: "it overrides " + strings.Join(loss.Changed, ", "), Conflict: true, Mixed: !mostlyOurs, Loss: loss}, true
	}
	return Overlap{Why: "nodeagent sets the sysctls", Loss: loss}, mostlyOurs
}

// ourSysctls leaves out a floor that their value is above: that overrides nothing, and is the operator's own setting.
func (j *Jobs) ourSysctls(theirs settings) settings {
	ours := settings{}
	if key := j.memoryKey(defaultPool); key != "" {
		ours["vm.nr_hugepages"] = key // offline, a share of the memory has no number yet
	}
	for _, s := range j.compiled.Node.Sysctls {
		value, _ := strconv.ParseInt(theirs[s.Key], 10, 64)
		if floor, _ := strconv.ParseInt(s.Value, 10, 64); !s.Floor || value <= floor {
			ours[s.Key] = s.Value
		}
	}
	return ours
}

func (s *search) isKubeletPatch(name string) bool {
	return strings.HasPrefix(path.Base(name), "kubeletconfiguration") &&
		slices.ContainsFunc(s.spec.PatchDirs, func(dir kubeadmspec.Path) bool { return strings.HasPrefix(name, dir.Path+"/") })
}

func (s *search) judgeLogind(f kubeadmspec.File) (Overlap, bool) {
	const key = "InhibitDelayMaxSec"
	theirs := unitSettings(f.Content)
	for name, content := range s.files {
		if _, sets := theirs[key]; sets && path.Dir(name) == path.Dir(f.Path) {
			loss := settings{key: theirs[key]}.minus(unitSettings(content))
			overlap := Overlap{Why: "nodeagent sets " + key + " for graceful shutdown", Loss: loss, Mixed: len(theirs) > 1}
			overlap.Conflict = !overlap.Loss.IsZero() && f.Path > name
			return overlap, overlap.Conflict || !overlap.Mixed
		}
	}
	return Overlap{}, false
}
