package takeover

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// findUnits looks at the switches. One that agrees with ours, such as the same mask, is no overlap.
func (s *search) findUnits() {
	for _, u := range s.spec.Units {
		what := "the entry for " + u.Name
		s.judgeCustomUnit(u)
		switch {
		case s.runs(u.Name) && (u.Mask == "true" || u.Enabled == "false"):
			s.add(Overlap{Node: u.Node, What: what, Why: "it switches off a unit that nodeagent runs", Conflict: true})
		case s.units[u.Name].Masked && u.Enabled == "true":
			s.add(Overlap{Node: u.Node, What: what, Why: "it enables a unit that nodeagent masks", Conflict: true, Loss: lose(u.Name)})
		}
	}
}

// judgeUnitFile judges a drop-in of a unit, or the unit's own file.
func (s *search) judgeUnitFile(f kubeadmspec.File, unitName string) (Overlap, bool) {
	if s.waitsForAuditRules(unitName, f.Content) {
		return Overlap{Why: "it holds up the audit rules that nodeagent loads", Conflict: true}, true
	}
	ours, oursPath := settings{}, ""
	for name, content := range s.files {
		if path.Dir(name) == desired.UnitDir+"/"+unitName+".d" && name > oursPath {
			ours, oursPath = unitSettings(content), name
		}
	}
	later := path.Dir(f.Path) == path.Dir(oursPath) && f.Path > oursPath
	var parts []Overlap
	for _, o := range unitfile.Parse(f.Content) {
		parts = append(parts, s.judgeOption(unitName, o, ours, later))
	}
	return combine(parts)
}

func (s *search) waitsForAuditRules(unitName string, content []byte) bool {
	return (unitName == desired.AuditRules || unitName == desired.Auditd) && s.runs(desired.Auditd) &&
		strings.Contains(unitSettings(content)["ExecStartPre"], paths.AuditRulesDir)
}

// judgeOption is told our own drop-in's options, and whether systemd reads this option after them.
func (s *search) judgeOption(unitName string, o unitfile.Option, ours settings, later bool) Overlap {
	switch isKubelet, isContainerd := unitName == desired.Kubelet, unitName == desired.Containerd; {
	case !isKubelet && !isContainerd && !s.runs(unitName):
	case strings.HasSuffix(o.Name, "Accounting"), o.Name == "Description":
		return noWork
	case o.Name == "Slice" && ours["Slice"] != "":
		if o.Value == ours["Slice"] {
			return Overlap{Why: "nodeagent puts the unit in " + o.Value}
		}
		return Overlap{Why: "nodeagent puts the unit in " + ours["Slice"], Conflict: later, Loss: change("Slice")}
	case o.Name == "Environment":
		return s.judgeEnvironment(kubeletflags.Split(o.Value), later)
	case o.Name == "EnvironmentFile" && o.Value == "" && later:
		return Overlap{Why: "it drops the environment files that nodeagent gives the unit", Conflict: true}
	case o.Name != "ExecStart":
	case o.Value == "": // it only makes room for the next
		return noWork
	case isKubelet && !strings.Contains(o.Value, kubeletflags.ExtraArgs) && !s.commandIsReplaced(unitName, o):
		return Overlap{Why: "its ExecStart lacks $" + kubeletflags.ExtraArgs + ", which carries nodeagent's settings", Conflict: true, Loss: lose("its command line")}
	case isContainerd && readsOtherConfig(o.Value):
		return Overlap{Why: "it starts containerd with another config than nodeagent's", Conflict: true, Loss: lose("its command line")}
	}
	return otherWork
}

// commandIsReplaced reports whether another of the operator's files gives the kubelet a command that will do, or the
// image's drop-in may: kubeadm's packages put a bare command in the unit, and the real one in a drop-in.
func (s *search) commandIsReplaced(unitName string, o unitfile.Option) bool {
	return len(kubeletflags.Split(o.Value)) == 1 || slices.ContainsFunc(s.spec.Files, func(f kubeadmspec.File) bool {
		return path.Dir(f.Path) == desired.UnitDir+"/"+unitName+".d" && strings.Contains(unitSettings(f.Content)["ExecStart"], kubeletflags.ExtraArgs)
	})
}

func readsOtherConfig(command string) bool {
	words := kubeletflags.Split(command)
	for _, flag := range kubeletflags.ParseArgs(words[min(1, len(words)):]) {
		if flag.Name == "config" || flag.Name == "c" {
			return flag.Value != paths.ContainerdConfig && !strings.Contains(flag.Value, "CONTAINERD_CONFIG")
		}
	}
	return false
}

// judgeEnvironment judges assignments, of a unit or of the shell.
func (s *search) judgeEnvironment(assignments []string, later bool) (overlap Overlap) {
	overlap.Mixed = len(assignments) == 0
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		ours, isProxy := envfile.Lookup(s.compiled.Proxy, name)
		switch {
		case name == "CONTAINERD_CONFIG":
			overlap.Why = "nodeagent points containerd at its own config"
			overlap.Conflict = later && value != paths.ContainerdConfig
		case !isProxy:
			return otherWork
		default:
			overlap.Why = "nodeagent sets the proxy"
			overlap.Loss = overlap.Loss.plus(lostProxySettings(strings.ToUpper(name), value, ours))
		}
	}
	return overlap
}

func lostProxySettings(name, theirs, ours string) (loss Loss) {
	if name != "NO_PROXY" {
		if ours == "" || hostOf(theirs) == hostOf(ours) { // ours is empty if it is in a secret file
			return loss
		}
		return change(name)
	}
	// Programs treat a domain alike with and without its leading dot.
	bare := func(entry string) string { return strings.TrimLeft(strings.TrimSpace(entry), "*.") }
	var kept []string
	for entry := range strings.SplitSeq(ours, ",") {
		kept = append(kept, bare(entry))
	}
	for entry := range strings.SplitSeq(theirs, ",") {
		if entry = bare(entry); entry != "" && !slices.Contains(kept, entry) {
			loss.Missing = append(loss.Missing, redact.Address(entry)+" in NO_PROXY")
		}
	}
	return loss
}
