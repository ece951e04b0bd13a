package takeover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/format/shell"
)

// defaultPool is the number of huge pages of the default size, 2Mi.
const defaultPool = "/proc/sys/vm/nr_hugepages"

func (s *search) judgeSwapCall(c shell.Call) (Overlap, bool) {
	if !s.hasSwap() {
		return Overlap{}, false
	}
	switch operands := c.Operands(); {
	case c.Program == "swapoff" && len(operands) == 0:
		return Overlap{Why: "it switches off the swap that nodeagent makes", Conflict: true}, true
	case c.Program == "sed" && slices.Equal(c.Writes, []string{"/etc/fstab"}) && strings.Contains(strings.Join(operands, " "), "swap"):
		return noWork, true // the other half of switching swap off
	}
	return Overlap{}, false
}

// memoryKey returns the config's key that decides a file of the kernel's, or "".
func (j *Jobs) memoryKey(file string) string {
	memory := j.loaded.Config.Memory
	if memory.TransparentHugePages != "" && file == "/sys/kernel/mm/transparent_hugepage/enabled" {
		return "memory.transparentHugePages"
	}
	if file == defaultPool {
		file = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
	}
	for size := range memory.HugePages {
		bytes, _ := quantity.Bytes(size) // it has been validated
		if strings.HasPrefix(file, "/sys/") && strings.HasSuffix(file, fmt.Sprintf("/hugepages-%dkB/nr_hugepages", bytes>>10)) {
			return "memory.hugePages"
		}
	}
	return ""
}

func (j *Jobs) hasSwap() bool {
	bytes, _ := quantity.Bytes(j.loaded.Config.Memory.Swap.Size) // none reads as 0
	return bytes > 0
}
