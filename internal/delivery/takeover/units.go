package takeover

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// findUnits looks at the switches. One that agrees with ours, such as the same mask, is no finding.
func (s *search) findUnits() {
	for _, u := range s.spec.Units {
		what := "the entry for " + u.Name
		switch {
		case s.runs(u.Name) && (u.Mask == "true" || u.Enabled == "false"):
			s.add(Finding{Node: u.Node, What: what, Why: "it switches off a unit that nodeagent runs", Conflict: true})
		case s.units[u.Name].Masked && u.Enabled == "true":
			s.add(Finding{Node: u.Node, What: what, Why: "it enables a unit that nodeagent masks", Conflict: true, Loss: lose(u.Name)})
		}
	}
}

// verdict is what one part of a unit or of a command has to do with nodeagent.
type verdict struct {
	// why is empty for a part that is none of nodeagent's business.
	why      string
	conflict bool
	// neutral marks a part that does nothing worth keeping by itself.
	neutral bool
	loss    Loss
}

// combine judges a whole by its parts.
func combine(parts []verdict) (f Finding, ok bool) {
	for _, v := range parts {
		if v.conflict && !f.Conflict {
			f.Why, f.Conflict = v.why, true
		}
		f.Why = cmp.Or(f.Why, v.why)
		f.Mixed = f.Mixed || v.why == "" && !v.neutral
		f.Loss = f.Loss.plus(v.loss)
	}
	return f, f.Conflict || f.Why != "" && !f.Mixed
}

// judgeUnitFile judges a drop-in of a unit, or the unit's own file.
func (s *search) judgeUnitFile(f kubeadmspec.File, unitName string) (Finding, bool) {
	ours, oursPath := settings{}, ""
	for name, content := range s.files {
		if path.Dir(name) == desired.UnitDir+"/"+unitName+".d" && name > oursPath {
			ours, oursPath = unitSettings(content), name
		}
	}
	later := path.Dir(f.Path) == path.Dir(oursPath) && f.Path > oursPath
	var parts []verdict
	for _, o := range unitOptions(f.Content) {
		parts = append(parts, s.judgeOption(unitName, o, ours, later))
	}
	finding, ok := combine(parts)
	if s.waitsForAuditRules(unitName, f.Content) {
		return Finding{Why: "it holds up the audit rules that nodeagent loads", Conflict: true}, true
	}
	return finding, ok
}

func (s *search) waitsForAuditRules(unitName string, content []byte) bool {
	return (unitName == desired.AuditRules || unitName == desired.Auditd) && s.runs(desired.Auditd) &&
		strings.Contains(unitSettings(content)["ExecStartPre"], paths.AuditRulesDir)
}

// judgeOption is told our own drop-in's options, and whether systemd reads this option after them.
func (s *search) judgeOption(unitName string, o *unit.UnitOption, ours settings, later bool) verdict {
	switch isKubelet, isContainerd := unitName == desired.Kubelet, unitName == desired.Containerd; {
	case !isKubelet && !isContainerd && !s.runs(unitName):
	case strings.HasSuffix(o.Name, "Accounting"), o.Name == "Description":
		return verdict{neutral: true}
	case o.Name == "Slice" && ours["Slice"] != "":
		if o.Value == ours["Slice"] {
			return verdict{why: "nodeagent puts the unit in " + o.Value}
		}
		return verdict{why: "nodeagent puts the unit in " + ours["Slice"], conflict: later, loss: Loss{Changed: []string{"Slice"}}}
	case o.Name == "Environment":
		return s.judgeEnvironment(kubeletflags.Split(o.Value), later)
	case o.Name == "EnvironmentFile" && o.Value == "" && later:
		return verdict{why: "it drops the environment files that nodeagent gives the unit", conflict: true}
	case o.Name != "ExecStart":
	case o.Value == "": // it only makes room for the next
		return verdict{neutral: true}
	case isKubelet && !strings.Contains(o.Value, kubeletflags.ExtraArgs) && !s.commandIsReplaced(unitName, o):
		return verdict{why: "its ExecStart lacks $" + kubeletflags.ExtraArgs + ", which carries nodeagent's settings", conflict: true, loss: lose("its command line")}
	case isContainerd && readsOtherConfig(o.Value):
		return verdict{why: "it starts containerd with another config than nodeagent's", conflict: true, loss: lose("its command line")}
	}
	return verdict{}
}

// commandIsReplaced reports whether another of the operator's files gives the kubelet a command that will do, or the
// image's drop-in may: kubeadm's packages put a bare command in the unit, and the real one in a drop-in.
func (s *search) commandIsReplaced(unitName string, o *unit.UnitOption) bool {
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
func (s *search) judgeEnvironment(assignments []string, later bool) (v verdict) {
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		ours, isProxy := envfile.Lookup(s.Proxy, name)
		switch {
		case name == "CONTAINERD_CONFIG":
			v.why, v.conflict = "nodeagent points containerd at its own config", later && value != paths.ContainerdConfig
		case !isProxy:
			return verdict{}
		default:
			v.why = "nodeagent sets the proxy"
			v.loss = v.loss.plus(lostProxySettings(strings.ToUpper(name), value, ours))
		}
	}
	return v
}

func lostProxySettings(name, theirs, ours string) (loss Loss) {
	if name != "NO_PROXY" {
		if ours == "" || hostOf(theirs) == hostOf(ours) { // ours is empty if it is in a secret file
			return loss
		}
		return Loss{Changed: []string{name}}
	}
	// Programs treat a domain alike with and without its leading dot.
	bare := func(entry string) string { return strings.TrimLeft(strings.TrimSpace(entry), "*.") }
	var kept []string
	for entry := range strings.SplitSeq(ours, ",") {
		kept = append(kept, bare(entry))
	}
	for entry := range strings.SplitSeq(theirs, ",") {
		if entry = bare(entry); entry != "" && !slices.Contains(kept, entry) {
			loss.Missing = append(loss.Missing, entry[strings.LastIndexByte(entry, '@')+1:]+" in NO_PROXY")
		}
	}
	return loss
}
