package kubelet

import (
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// keptImageFlags returns the image's flags that stay, and names the others in the summary. Labels and taints
// are neither: registration merges them with ours.
func (r *renderer) keptImageFlags(image fileFlags, ours []kubeletflags.Flag, settings kubeletapi.Object) []kubeletflags.Flag {
	var kept []kubeletflags.Flag
	for _, f := range image.flags {
		ourValue, isOurs := kubeletflags.Lookup(ours, f.Name)
		switch key := settingKey(f.Name, settings); {
		case f.Name == kubeletflags.LabelsFlag || f.Name == kubeletflags.TaintsFlag || isOurs && f.Value == ourValue:
		case f.Name == "":
			r.drop(f, image.file, "it is not a flag")
		case r.removed(f.Name):
			r.drop(f, image.file, "kubelet "+r.release.String()+" no longer has it")
		case f.Name == gatesFlag:
			if others := r.keptImageGates(f.Value, image.file); others != "" {
				kept = append(kept, kubeletflags.New(gatesFlag, others))
			}
		case isOurs:
			r.drop(f, image.file, "nodeagent sets it to "+ourValue)
		case key != "":
			r.drop(f, image.file, "it would override "+key)
		default:
			kept = append(kept, f)
		}
	}
	return kept
}

// settingKey returns the config key whose effect a flag would override, or "".
func settingKey(flag string, settings kubeletapi.Object) string {
	field := kubeletapi.FieldOfFlag(flag)
	if key := managedKey(field); key != "" {
		return key
	}
	// reservedSystemCPUs replaces the reserved CPU even when we do not set it.
	if field == "reservedSystemCPUs" || field != "" && settings.Get(field) != nil {
		return "kubelet.config." + field
	}
	return ""
}

// keptImageGates returns what stays of the value of the image's --feature-gates. Unlike other maps, gates merge by name.
func (r *renderer) keptImageGates(value, file string) string {
	gates := kubeletflags.Pairs(value)
	dropIf := func(reason string, unwanted func(name, text string) bool) {
		dropped := map[string]string{}
		for name, text := range gates {
			if unwanted(name, text) {
				dropped[name] = text
				delete(gates, name)
			}
		}
		if len(dropped) > 0 {
			r.drop(kubeletflags.New(gatesFlag, joinPairs(dropped)), file, reason)
		}
	}
	dropIf("kubelet.featureGates sets this", r.contradictsOurGate)
	dropIf("kubelet "+r.release.String()+" no longer lets this be set", r.isFatalGate)
	return joinPairs(gates)
}

func (r *renderer) contradictsOurGate(name, text string) bool {
	ours, isOurs := r.dropIn.FeatureGates[name]
	on, err := strconv.ParseBool(text)
	return isOurs && (err != nil || on != ours)
}

// isFatalGate reports whether a gate stops this kubelet, because it has removed or locked it.
func (r *renderer) isFatalGate(name, text string) bool {
	on, _ := strconv.ParseBool(text)
	checks := diag.NewReport()
	r.release.CheckGate(name, on, checks)
	return !r.in.Facts.Kubelet.Assumed && r.release.GateLocked(name) && len(checks.Problems().Errors()) > 0
}
