package kubelet

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// readBase returns kubeadm's config.yaml, over which the kubelet lays our drop-in. It is nil before kubeadm
// has run, and for a file that is no YAML object: that is the kubelet's to report.
func readBase(f facts.Facts) (base kubeletapi.Object) {
	if content, ok := f.File(kubeletflags.MainConfig); ok {
		if doc, _ := yamldoc.Parse(kubeletflags.MainConfig, content); doc != nil {
			yamldoc.Decode(doc, &base)
		}
	}
	return base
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
			r.fatal(r.report.At("featureGates"), format, kubeletflags.MainConfig, p.Path, p.Message).Hint = p.Hint
			continue
		}
		r.misfit(r.report.At("config", fields[i]), format, kubeletflags.MainConfig, p.Path, p.Message).Hint = p.Hint
		delete(r.passed, fields[i])
	}
}

// kubeadmReserved returns the reservations in the base, which count wherever we set none.
func (r *renderer) kubeadmReserved() (kube, system reserved) {
	read := func(field string) reserved {
		get := func(key string) string { return r.base.Scalar(field + "." + key) }
		return readReserved(Reserved{get("cpu"), get("memory"), get("ephemeral-storage"), get("pid")}, diag.NewReport())
	}
	return read("kubeReserved"), read("systemReserved")
}

func (r *renderer) warnOfKubeadmReserved() {
	r.report.Warnf("%s reserves resources that this config does not name, and they count against allocatable", kubeletflags.MainConfig).
		Hintf("give each an amount here, 0 included, or take it out of kubeadm's KubeletConfiguration and patches")
}
