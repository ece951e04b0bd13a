package helmimport

import (
	"slices"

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
