package helmimport

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// taints joins those of all nodes, of the role and of the pool, as the chart does.
func (c *converter) taints(group value) {
	role, _ := c.roleKeys()
	var taints []spec.Taint
	places := map[spec.Taint]int{}
	for _, item := range slices.Concat(
		c.values.at(provider+".kubeadmConfig.taints").items(),
		c.values.at(provider+"."+role+".kubeadmConfig.taints").items(),
		c.from(group.at("customNodeTaints"), "node", "taints").items(),
	) {
		t := spec.Taint{Key: item.at("key").text(), Value: item.at("value").text(), Effect: item.at("effect").text()}
		i, twice := places[taintID(t)]
		if twice {
			item.report(diag.Warning, "", "this replaces the taint %s, since a Node has each key and effect once", taints[i])
			taints[i] = t
		} else {
			i = len(taints)
			places[taintID(t)] = i
			taints = append(taints, t)
		}
		c.from(item, "node", "taints", diag.IndexStep(i))
	}
	add := func(t spec.Taint, why string) {
		if _, listed := places[taintID(t)]; !listed {
			taints = append(taints, t)
			c.comment(why, "node", "taints")
		}
	}
	switch {
	case !c.opts.ControlPlane:
		if c.chart.karpenter && group.at("type").text() == "karpenter" {
			add(spec.ParseTaint("karpenter.sh/unregistered=karpenter:NoExecute"), "The chart gives a Karpenter pool the last one.")
		}
	case taints == nil:
	case c.chart.alwaysTaintsControlPlane:
		add(spec.ParseTaint("node-role.kubernetes.io/control-plane:NoSchedule"), "The chart gives every control plane the last one.")
	default:
		c.comment("As with the chart, these replace kubeadm's control-plane taint.", "node", "taints")
	}
	c.config.Node.Taints = taints
}

func taintID(t spec.Taint) spec.Taint { return spec.Taint{Key: t.Key, Effect: t.Effect} }
