package helmimport

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/format/shell"
)

// custom carries the operator's own units and files over. What cannot be carried stays in the manifests, where
// the chart goes on delivering it.
func (c *converter) custom() {
	var calls []shell.Call
	for _, command := range slices.Concat(c.listed("preKubeadmCommands"), c.listed("postKubeadmCommands")) {
		calls = append(calls, shell.Calls(command.text())...)
	}
	staying := c.units()
	for _, item := range c.listed("files") {
		c.file(item, calls, staying)
	}
	if len(c.config.Files)+len(c.config.Units) > 0 {
		c.differs("", "files and units are written just before containerd starts, which on the first boot is later than Ignition wrote them",
			"a service of the image's that has started by then notices a file only if the file's restart names it")
	}
}

// sections returns the places where values add to these nodes' kubeadm config, in the chart's order.
func (c *converter) sections() []value {
	role, _ := c.roleKeys()
	return []value{
		c.values.at(provider + ".kubeadmConfig"), c.values.at(advanced),
		c.values.at(provider + "." + role + ".kubeadmConfig"), c.values.at(advanced + "." + role),
	}
}

// listed joins the lists at a path of each section.
func (c *converter) listed(path string) (items []value) {
	for _, section := range c.sections() {
		items = append(items, section.at(path).items()...)
	}
	return items
}

// try changes the config, unless nodeagent would then refuse it. It returns the reason for that, or "".
func (c *converter) try(change func(*config.NodeConfig)) (refusal string) {
	before := c.config
	c.config.Files = maps.Clone(before.Files)
	c.config.Units = maps.Clone(before.Units)
	c.config.Trust.Certificates = maps.Clone(before.Trust.Certificates)
	c.config.Hardening.MaskUnits = maps.Clone(before.Hardening.MaskUnits)
	change(&c.config)
	if errs := c.compile().Errors(); len(errs) > 0 {
		c.config = before
		return errs[0].Message
	}
	return ""
}

func put[M ~map[string]V, V any](m *M, key string, v V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = v
}

// textOf joins all the text in a value.
func textOf(n *yamldoc.Node) string { return strings.Join(n.Texts(), "\n") }
