package kubeletconf

import (
	"encoding/json"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The files in which the CPU and the memory manager keep their assignments.
const (
	CPUCheckpoint    = paths.KubeletRoot + "/cpu_manager_state"
	MemoryCheckpoint = paths.KubeletRoot + "/memory_manager_state"
)

// The static policies of the two managers differ in their first letter.
const (
	staticCPUs   = "static"
	staticMemory = "Static"
)

// Checkpoint is the content of either file.
type Checkpoint struct {
	// PolicyName is empty for a file that cannot be read.
	PolicyName string

	// DefaultCPUSet holds the shared CPUs. Entries holds, by pod and container, a set of CPUs or blocks of memory.
	DefaultCPUSet string
	Entries       map[string]map[string]json.RawMessage
	// MachineState holds the sizes of memory by NUMA node and resource.
	MachineState map[string]struct {
		MemoryMap map[string]struct{ Total, SystemReserved int64 }
	}
}

// ParseCheckpoint returns as much as it can read.
func ParseCheckpoint(content []byte) Checkpoint {
	var c Checkpoint
	_ = json.Unmarshal(content, &c) // what is missing then fits no machine
	return c
}

// Static reports whether the policy assigns CPUs or memory.
func (c Checkpoint) Static() bool { return c.PolicyName == staticCPUs || c.PolicyName == staticMemory }

// Fits reports whether the checkpoint describes this machine. The kubelet exits on one that does not
// (validateState in its two policy_static.go), and on one that is damaged.
func (c Checkpoint) Fits(f facts.Facts) bool {
	switch c.PolicyName {
	case staticCPUs:
		return c.cpus() == f.CPUs
	case staticMemory:
		memory, hugePages := c.memory()
		return memory == f.MemoryBytes && hugePages == f.HugePagesBytes
	}
	return c.PolicyName != ""
}

func (c Checkpoint) cpus() int {
	sets := c.DefaultCPUSet
	for _, pod := range c.Entries {
		for _, set := range pod {
			sets += "," + strings.Trim(string(set), `"`)
		}
	}
	count, _, _ := kubeletapi.CountCPUs(sets) // 0 after an error
	return count
}

func (c Checkpoint) memory() (memory, hugePages int64) {
	for _, node := range c.MachineState {
		for resource, size := range node.MemoryMap {
			if strings.HasPrefix(resource, "hugepages-") {
				hugePages += size.Total
			} else {
				memory += size.Total
			}
		}
	}
	return memory, hugePages
}

// ReservedMemory returns the sum of reservedMemory with which the checkpoint was written.
func (c Checkpoint) ReservedMemory() (sum int64) {
	for _, node := range c.MachineState {
		sum += node.MemoryMap["memory"].SystemReserved
	}
	return sum
}
