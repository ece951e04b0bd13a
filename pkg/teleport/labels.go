package teleport

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/teleportlabel"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/systemd"
)

type labels map[string]string

func (c Config) staticLabels(in feature.Input, r diag.Report) labels {
	static := labels{
		"ins":        in.Cluster.ManagementCluster,
		"mc":         in.Cluster.ManagementCluster,
		"cluster":    in.Cluster.Name,
		"baseDomain": in.Cluster.BaseDomain,
	}
	if in.Profile.IsUpstream() {
		delete(static, "ins") // Giant Swarm's word for a management cluster is "installation"
	}
	maps.DeleteFunc(static, func(_, value string) bool { return value == "" })
	maps.Copy(static, in.TeleportLabels)
	// What comes from outside the section must not keep Teleport from starting.
	for _, key := range slices.Sorted(maps.Keys(static)) {
		if err := cmp.Or(teleportlabel.KeyError(key), teleportlabel.ValueError(static[key])); err != nil {
			r.Warnf("the label %q is left out: %v", key, err)
			delete(static, key)
		}
	}
	maps.Copy(static, c.Labels)
	return static
}

// dynamicLabels leaves out those that static has, which Teleport would otherwise overrule.
func dynamicLabels(node spec.Node, static labels) []command {
	role := spec.RoleWorker
	if node.IsControlPlane() {
		role = spec.RoleControlPlane
	}
	return slices.DeleteFunc([]command{
		// On a first boot the host name may be set after Teleport has started.
		{Name: "node", Command: []string{"/usr/bin/uname", "-n"}, Period: "1m"},
		{Name: "arch", Command: []string{"/usr/bin/uname", "-m"}, Period: "24h"},
		{Name: "role", Command: []string{systemd.Binary, "hook", "teleport-role", role}, Period: "1m"},
	}, func(c command) bool {
		_, ok := static[c.Name]
		return ok
	})
}

// MarshalYAML sorts by bytes, and quotes all but plain words: Teleport reads YAML 1.1, where "no" is
// not text, and block scalars do not keep every kind of white space.
func (l labels) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(l)) {
		mapping.Content = append(mapping.Content, text(key), text(l[key]))
	}
	return mapping, nil
}

func text(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	isWord := charset.Only(s, "./_-") && s[0] >= 'A'
	if !isWord || slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(s)) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
