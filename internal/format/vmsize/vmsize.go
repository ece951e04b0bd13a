// Package vmsize reads the names of Azure's VM sizes, such as Standard_D4s_v5.
package vmsize

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const mib = 1 << 20

// Size is what Azure advertises for a VM size.
type Size struct {
	// Name is in Azure's spelling.
	Name string
	// CPUs are those that the VM may use, of which a constrained size has fewer than its name first says.
	CPUs        int
	MemoryBytes int64
	// Arch is amd64 or arm64.
	Arch string
	// NvidiaGPUs counts a share of one as one, as the VM sees it.
	NvidiaGPUs int
}

// LeastMemTotal is the advertised memory less 2% and 128 MiB, which the hypervisor and the kernel may keep. In three
// samples they kept from 2.4% to 4.2%, and this covers each.
func (s Size) LeastMemTotal() int64 { return (s.MemoryBytes/mib*98/100 - 128) * mib }

// naming has the family, the number, the constrained CPUs, the feature letters, and the accelerator and version.
var naming = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:standard_)?([a-z]+)([1-9]\d{0,2})(?:-([1-9]\d?))?([a-z]*)(_[a-z0-9_]+)?$`)
})

// Parse takes a name in any letter case, as Azure does, and also without Standard_.
func Parse(name string) (Size, error) {
	m := naming().FindStringSubmatch(strings.ToLower(name))
	if m == nil {
		return Size{}, fmt.Errorf("%q is not the name of a VM size, such as Standard_D4s_v5", name)
	}
	family, features, suffix := strings.ToUpper(m[1]), m[4], m[5]
	number, _ := strconv.Atoi(m[2])
	usable, _ := strconv.Atoi(m[3])
	for _, s := range known() {
		listed := slices.Contains(strings.Split(s.features, ","), features) && slices.Contains(s.numbers, number)
		if s.family != family || !strings.EqualFold(s.suffix, suffix) || !listed {
			continue
		}
		size := s.size(number)
		size.Name = "Standard_" + family + m[2] + features + s.suffix
		size.Arch = "amd64"
		if strings.Contains(features, "p") {
			size.Arch = "arm64"
		}
		if usable == 0 {
			return size, nil
		}
		if slices.Contains(s.constrained, number) && (usable*2 == size.CPUs || usable*4 == size.CPUs) && (usable > 1 || family != "E") {
			size.CPUs = usable
			size.Name = "Standard_" + family + m[2] + "-" + m[3] + features + s.suffix
			return size, nil
		}
	}
	return Size{}, fmt.Errorf("the VM size %s is not known", name)
}
