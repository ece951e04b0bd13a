package takeover

import (
	"maps"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
)

func (s *search) findFlags() {
	ours := kubeletflags.FromEnv(s.files[kubeletflags.EnvFile], kubeletflags.ExtraArgs)
	for _, f := range s.spec.Flags {
		overlap := Overlap{Node: f.Node, What: "the kubelet flag " + f.Name}
		ourValue, isOurs := kubeletflags.Lookup(ours, f.Name)
		switch {
		case f.Name == kubeletflags.TaintsFlag: // the node merges these with ours
		case f.Name == kubeletflags.LabelsFlag:
			// The kubelet merges the two flags, so one with labels of its own can stay.
			if loss := s.labelsOf(f.Value).minus(s.compiled.Kubelet.Labels); len(loss.Missing) == 0 {
				overlap.Why = "nodeagent sets these labels"
				overlap.Loss = loss
			}
		case isOurs && ourValue != f.Value:
			overlap.Why = "nodeagent sets it to " + ourValue
			overlap.Conflict = true
			overlap.Loss = lose("its value")
		default:
			apply := func(all kubeletconf.Settings) {
				all.MergeFlags([]kubeletconf.Flag{{Flag: f.Flag}})
			}
			if keys := s.overridden(apply); keys != "" {
				theirs := kubeletconf.Settings{}
				apply(theirs)
				overlap.Why = "it overrides " + keys
				overlap.Conflict = true
				overlap.Loss = plainSettings(theirs).minus(s.ourKubeletSettings())
			}
		}
		if overlap.Why != "" {
			s.add(overlap)
		}
	}
}

// labelsOf takes a value that is still a variable, such as the node's address, to be ours.
func (s *search) labelsOf(flag string) settings {
	labels := settings(kubeletflags.Pairs(flag))
	for key, value := range labels {
		if ours, ok := s.compiled.Kubelet.Labels[key]; ok && strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") {
			labels[key] = ours
		} else {
			labels[key] = yamledit.Resolve(value)
		}
	}
	return labels
}

// overridden lists our kubelet settings that no longer count once more is laid over them.
func (s *search) overridden(lay func(kubeletconf.Settings)) string {
	all := maps.Clone(s.kubelet)
	lay(all)
	return strings.Join(all.Overriding(s.kubelet, kubeletflags.MainConfig), ", ")
}
