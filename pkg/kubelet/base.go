package kubelet

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// readBase takes what the kubelet has merged when it comes to our drop-in: kubeadm's config.yaml and any earlier
// drop-ins. The base stays nil before kubeadm has run, and if its file is broken: that is the kubelet's to report.
func (r *renderer) readBase() {
	earlier := slices.DeleteFunc(r.otherFiles(), func(f facts.File) bool { return kubeletconf.Overrides(f.Path, kubeletflags.MainConfig) })
	base := kubeletconf.Load(earlier, kubeletconf.StandardFlags())
	if slices.Contains(base.Files, kubeletflags.MainConfig) {
		r.base = base.Settings.Object()
		r.baseFiles = strings.Join(base.Files, " or ")
	}
}

// otherFiles returns the files among the facts, without our own drop-in as it is on disk.
func (r *renderer) otherFiles() nodefiles.List {
	return slices.DeleteFunc(slices.Clone(r.in.Facts.Files), func(f facts.File) bool { return f.Path == kubeletflags.ConfigFile })
}

func gatesOf(o kubeletapi.Object) map[string]bool {
	gates := map[string]bool{}
	_ = json.Unmarshal(o["featureGates"], &gates) // most configs have none
	return gates
}

// gates returns kubeadm's feature gates with ours over them.
func (r *renderer) gates() map[string]bool {
	gates := map[string]bool{}
	maps.Copy(gates, gatesOf(r.base))
	maps.Copy(gates, r.dropIn.FeatureGates)
	return gates
}

// clashes returns the fatal combinations that arise when our defaults and these fields lie over the base.
func (r *renderer) clashes(passed kubeletapi.Object) diag.Problems {
	check := func(o kubeletapi.Object, gates map[string]bool) diag.Problems {
		report := diag.NewReport()
		r.release.CheckCombinations(o, gates, report)
		return report.Problems().Errors()
	}
	merged := maps.Clone(r.base)
	merged.Merge(r.dropIn.object())
	merged.Merge(passed)
	// What the base lacks by itself is not ours, and a flag may well supply it.
	own := check(r.base, gatesOf(r.base))
	return slices.DeleteFunc(check(merged, r.gates()), func(p diag.Problem) bool { return includes(own, p) })
}

func includes(problems diag.Problems, p diag.Problem) bool {
	return slices.ContainsFunc(problems, func(q diag.Problem) bool { return q.Message == p.Message && slices.Equal(q.Path, p.Path) })
}

// checkAgainstBase blames each clash on the field without which it is gone, and drops that field. What no
// field explains comes from a gate.
func (r *renderer) checkAgainstBase() {
	if r.base == nil || len(r.passed)+len(r.dropIn.FeatureGates) == 0 {
		return
	}
	const format = "together with %s, the kubelet refuses %s: %s"
	for _, p := range r.clashes(r.passed) {
		if !includes(r.clashes(r.passed), p) {
			continue // gone with a field that was dropped for an earlier one
		}
		fields := slices.Sorted(maps.Keys(r.passed))
		i := slices.IndexFunc(fields, func(field string) bool {
			others := maps.Clone(r.passed)
			delete(others, field)
			return !includes(r.clashes(others), p)
		})
		if i < 0 {
			r.refuseOrWarn(r.report.At("featureGates"), format, r.baseFiles, p.Path, p.Message).Hint = p.Hint
			continue
		}
		r.refuseOrOmit(r.report.At("config", fields[i]), format, r.baseFiles, p.Path, p.Message).Hint = p.Hint
		delete(r.passed, fields[i])
	}
}
