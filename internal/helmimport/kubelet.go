package helmimport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/vmsize"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

func (c *converter) kubelet(group value) {
	values := c.values.at(advanced + ".kubelet")
	c.reservations(values, group.at("instanceType"))

	fields := map[string]json.RawMessage{"allowedUnsafeSysctls": json.RawMessage(`["net.*"]`)}
	c.comment("As in the chart. Remove it unless pods set network sysctls.", "kubelet", "config", "allowedUnsafeSysctls")
	if size := c.from(values.at("containerLogMaxSize"), "kubelet", "config", "containerLogMaxSize").text(); size != "" {
		fields["containerLogMaxSize"], _ = json.Marshal(size) // a string always encodes
	}
	if files := c.from(values.at("containerLogMaxFiles"), "kubelet", "config", "containerLogMaxFiles").number(); files != 0 {
		fields["containerLogMaxFiles"] = json.RawMessage(strconv.Itoa(files))
	}
	c.config.Kubelet.Config = fields

	if insecure := values.at("insecure"); insecure.enabled() {
		insecure.lost("the kubelet's API will refuse anonymous requests", "give its clients a service account token")
	}
	c.differs("kubelet.eviction",
		"pods are also evicted when the node's disk, inodes or process IDs run low, which the chart switches off; "+
			"the hard limit for imagefs.available is 10% instead of 15%, and the soft limit for memory waits 30s instead of 5s",
		"kubelet.eviction sets each signal")
	c.differs("kubelet", "unused images are removed from 80% disk usage down to 70%, instead of from 85% to 80%", "")
	c.differs("kubelet.config", "the kubelet drops the CBC and plain RSA ciphers, the chart's streamingConnectionIdleTimeout of 1h, "+
		"and its kubeReservedCgroup and systemReservedCgroup, which nothing enforces", "")
}

func (c *converter) reservations(values, instanceType value) {
	kube, system := values.at("kubeReserved"), values.at("systemReserved")
	cpu := c.from(kube.at("cpu"), "kubelet", "kubeReserved", "cpu")
	memory := c.from(kube.at("memory"), "kubelet", "kubeReserved", "memory")
	chart := kubelet.Config{
		KubeReserved: kubelet.KubeReserved{
			Formula:          string(kubereserved.Fixed),
			CPU:              cmp.Or(cpu.text(), "0"),
			Memory:           cmp.Or(memory.text(), "0"),
			EphemeralStorage: c.from(kube.at("ephemeralStorage"), "kubelet", "kubeReserved", "ephemeralStorage").text(),
		},
		SystemReserved: kubelet.Reserved{
			CPU:    c.from(system.at("cpu"), "kubelet", "systemReserved", "cpu").text(),
			Memory: c.from(system.at("memory"), "kubelet", "systemReserved", "memory").text(),
		},
	}
	c.config.Kubelet = chart
	name := cmp.Or(instanceType.text(), c.chart.instanceType)
	if cpu.given() || memory.given() {
		c.comment("As in the Helm values. Without these three keys, reservations follow the VM's size.", "kubelet", "kubeReserved", "formula")
		return
	}

	ours := &c.config.Kubelet.KubeReserved
	ours.Formula = string(kubereserved.GiantSwarm)
	ours.CPU = ""
	ours.Memory = ""
	fixed := chart.KubeReserved.CPU + " and " + chart.KubeReserved.Memory
	c.comment("Follows the VM's size. The chart reserves "+fixed+" on every VM.", "kubelet", "kubeReserved", "formula")
	message := "allocatable changes: kubeReserved follows the VM's size instead of being " + fixed
	hint := fmt.Sprintf("to keep the chart's, set formula: fixed, cpu: %s and memory: %s", chart.KubeReserved.CPU, chart.KubeReserved.Memory)
	size, known := sizeOf(name)
	before, after := predict(chart, size), predict(c.config.Kubelet, size)
	if known && before.Allocatable.Memory != "" && after.Allocatable.Memory != "" {
		message += fmt.Sprintf("; on %s (%d CPUs, a nominal %dGi) it is %s and %s, so allocatable goes from %s and %s to %s and %s",
			name, size.CPUs, size.MemoryBytes>>30, after.KubeReserved.CPU, after.KubeReserved.Memory,
			before.Allocatable.CPU, before.Allocatable.Memory, after.Allocatable.CPU, after.Allocatable.Memory)
	} else {
		hint = "nodeagent reserve --cpus N --memory SIZE gives the figures; " + hint
	}
	if !instanceType.given() {
		instanceType.path = diag.Path{"kubelet", "kubeReserved"}
	}
	instanceType.report(diag.Note, hint, "%s", message)
}

func predict(k kubelet.Config, size facts.Facts) kubeletplan.Summary {
	return k.Render(feature.Input{Facts: size}, new(desired.State), diag.NewReport())
}

func sizeOf(instanceType string) (machine facts.Facts, known bool) {
	size, err := vmsize.Parse(instanceType)
	machine = offline()
	machine.CPUs = size.CPUs
	machine.MemoryBytes = size.MemoryBytes
	return machine, err == nil
}
