package azure

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/format/teleportlabel"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// tagPrefix keeps a tag from taking the place of another label. Teleport names the tags that it imports
// itself in the same way.
const tagPrefix = "azure/"

// target is a program that takes labels.
type target struct {
	// field is the key of its Selection in the config.
	field     string
	selection Selection

	size, region, zone, priority string
	keyError, valueError         func(string) error
}

func (c *Config) targets() (node, teleport target) {
	node = target{
		field: "nodeLabels",
		size:  "node.kubernetes.io/instance-type", region: "topology.kubernetes.io/region",
		zone: "topology.kubernetes.io/zone", priority: "kubernetes.azure.com/scalesetpriority",
		keyError: label.KeyError, valueError: label.ValueError,
	}
	teleport = target{
		field: "teleportLabels",
		size:  "vmSize", region: "region", zone: "zone", priority: "priority",
		keyError: teleportlabel.KeyError, valueError: teleportlabel.ValueError,
	}
	if c.NodeLabels != nil {
		node.selection = *c.NodeLabels
	}
	if c.TeleportLabels != nil {
		teleport.selection = *c.TeleportLabels
	}
	return node, teleport
}

// Labels returns the labels for the metadata m, leaving out any that their program would refuse. Both are
// nil when c or m is.
func (c *Config) Labels(m *facts.Azure) (node, teleport map[string]string) {
	if c == nil || m == nil {
		return nil, nil
	}
	n, t := c.targets()
	return n.usable(n.labels(m)), t.usable(t.labels(m))
}

// labels gives well-known keys the values that Azure's cloud provider would, so that they do not change
// once it has seen the node. Outside a zone it uses the fault domain, which is left to it.
func (t target) labels(m *facts.Azure) map[string]string {
	labels := map[string]string{}
	region := strings.ToLower(m.Location)
	if on(t.selection.Size) && m.VMSize != "" {
		labels[t.size] = m.VMSize
	}
	if on(t.selection.Zone) && region != "" {
		labels[t.region] = region
		if m.Zone != "" {
			labels[t.zone] = region + "-" + m.Zone
		}
	}
	if on(t.selection.Priority) {
		// Low is the older name of Spot, and a regular VM may have no priority at all.
		labels[t.priority] = "regular"
		if strings.EqualFold(m.Priority, "Spot") || strings.EqualFold(m.Priority, "Low") {
			labels[t.priority] = "spot"
		}
	}
	tags := foldTags(m)
	for _, name := range t.selection.Tags {
		if value, ok := tags[strings.ToLower(name)]; ok {
			labels[tagPrefix+name] = value
		}
	}
	return labels
}

func (t target) usable(labels map[string]string) map[string]string {
	maps.DeleteFunc(labels, func(key, value string) bool { return t.keyError(key) != nil || t.valueError(value) != nil })
	return labels
}

// foldTags returns the tags by their lower-case names, since Azure ignores the case of a tag's name.
func foldTags(m *facts.Azure) map[string]string {
	tags := make(map[string]string, len(m.Tags))
	for _, name := range slices.Sorted(maps.Keys(m.Tags)) {
		tags[strings.ToLower(name)] = m.Tags[name]
	}
	return tags
}

func on(setting *bool) bool { return setting == nil || *setting }
