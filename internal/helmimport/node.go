package helmimport

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// nodeGroup returns the values of the chosen pool, or of the control plane.
func (c *converter) nodeGroup() (group value, ok bool) {
	controlPlane := c.values.at("global.controlPlane")
	given := c.values.at("global.nodePools")
	pools := given.entries()
	if defaults := c.values.at(provider + ".workers.defaultNodePools"); len(pools) == 0 {
		pools = defaults.entries()
	} else {
		defaults.seen.whole = true
	}
	var names []string
	for _, pool := range pools {
		names = append(names, pool.key())
		if pool.key() == c.opts.Pool {
			group, ok = pool, true
		} else {
			pool.seen.whole = true
		}
	}
	choices := "the pools are: " + strings.Join(names, ", ")
	switch {
	case len(c.problems.Errors()) > 0:
		return group, false
	case c.opts.ControlPlane == (c.opts.Pool != ""):
		c.values.report(diag.Error, choices, "give either --pool NAME or --control-plane")
		return group, false
	case c.opts.ControlPlane:
		return controlPlane, true
	case !ok:
		given.report(diag.Error, choices, "there is no pool %q", c.opts.Pool)
	}
	controlPlane.seen.whole = true
	return group, ok
}

func (c *converter) node(group value) {
	node := &c.config.Node
	if c.opts.ControlPlane {
		node.Role = spec.RoleControlPlane
		c.config.Disks.ControlPlane = true
		c.comment("LUN 0 for etcd, 1 for containerd and 2 for the kubelet. The machine template attaches them.", "disks", "controlPlane")
		c.differs("disks", "a data disk is formatted only if it is provably blank, and a missing one stops the join", "")
	} else {
		node.Role = spec.RoleWorker
		node.Pool = c.from(group, "node", "pool").key()
		c.labels(group.at("customNodeLabels"))
	}
	c.taints(group)
}

// roleKeys returns the chart's key for these nodes' role, and that for the other one.
func (c *converter) roleKeys() (ours, other string) {
	if c.opts.ControlPlane {
		return "controlPlane", "workers"
	}
	return "workers", "controlPlane"
}

func (c *converter) labels(list value) {
	for _, item := range list.items() {
		// The chart joins the items with commas, so one item may hold several labels.
		for pair := range strings.SplitSeq(item.text(), ",") {
			key, text, ok := strings.Cut(pair, "=")
			switch key = strings.TrimSpace(key); {
			case pair == "":
			case !ok:
				item.report(diag.Error, "write KEY=VALUE", "the label %q has no value", pair)
			case !label.KubeletMaySet(key):
				item.lost("a kubelet may not set the label "+key+", and would not start", "put it in the Machine's labels, from where Cluster API copies it to the Node")
			default:
				put(&c.config.Node.Labels, key, strings.TrimSpace(text))
				c.from(item, "node", "labels", key)
			}
		}
	}
	c.comment("Added to role, giantswarm.io/machine-pool and ip, which nodeagent sets.", "node", "labels")
}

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
