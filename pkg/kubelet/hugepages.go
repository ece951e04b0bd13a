package kubelet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
)

// hugePagesVar makes the environment file change with the configured pools. That restarts the kubelet even if
// someone has sized them already, and has a change at boot confirmed.
const hugePagesVar = "NODEAGENT_HUGE_PAGES"

// configuredPools is the value of hugePagesVar.
func (r *renderer) configuredPools() string {
	var pools []string
	for _, pool := range r.in.HugePages {
		if pool.AskedAt != nil {
			pools = append(pools, fmt.Sprintf("%s=%d", quantity.FormatBytes(pool.PageBytes), pool.Pages))
		}
	}
	return strings.Join(pools, ",")
}

// hugePages returns the memory that will be in huge pages.
func (r *renderer) hugePages() (bytes int64) {
	for _, pool := range r.in.HugePages {
		bytes += pool.Bytes()
	}
	return bytes
}

// hugePagesBySize returns the Node's resources of that kind, without the empty ones.
func (r *renderer) hugePagesBySize() (bySize map[string]string) {
	for _, pool := range r.in.HugePages {
		if pool.Pages == 0 {
			continue
		}
		if bySize == nil {
			bySize = map[string]string{}
		}
		bySize[quantity.FormatBytes(pool.PageBytes)] = quantity.FormatBytes(pool.Bytes())
	}
	return bySize
}

// largestPool returns the largest of the pools that the config asks for, or the zero Pool.
func (r *renderer) largestPool() (largest feature.Pool) {
	for _, pool := range r.in.HugePages {
		if pool.AskedAt != nil && pool.Bytes() > largest.Bytes() {
			largest = pool
		}
	}
	return largest
}

// emptyPool gives up a pool of memory.hugePages, for which only the reservations show that there is no room.
func (r *renderer) emptyPool(key string) {
	r.in.HugePages = slices.Clone(r.in.HugePages)
	for i, pool := range r.in.HugePages {
		if pool.Key == key {
			r.in.HugePages[i].Pages = 0
		}
	}
	for i, s := range r.out.Sysctls {
		if s.Key == key {
			r.out.Sysctls[i].Value = "0"
		}
	}
}
