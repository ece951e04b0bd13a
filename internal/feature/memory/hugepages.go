package memory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	// usualPage is the default size on x86-64, and on arm64 with pages of 4 KiB.
	usualPage = 2 << 20
	// whole is 100% in basis points.
	whole = 10_000
)

// Each architecture has some of these: see arch/arm64/mm/hugetlbpage.c for the second list.
var (
	commonSizes = []string{"2Mi", "1Gi"}
	armSizes    = []string{"64Ki", "32Mi", "512Mi", "16Gi"}
)

// pools returns the machine's huge pages as they will be after the change, largest size first: the kernel finds
// room for those only while memory is still in one piece.
func (c Config) pools(in feature.Input, r diag.Report) []feature.Pool {
	f := in.Facts
	bySize := map[int64]feature.Pool{}
	for size, pages := range f.Memory.HugePages {
		bySize[size] = feature.Pool{PageBytes: size, Pages: pages}
	}
	defaultSize := cmp.Or(f.HugePageSize, usualPage)
	for _, key := range slices.Sorted(maps.Keys(f.Memory.Originals)) {
		size := desired.PoolPageBytes(key)
		if desired.Identity(key) == desired.DefaultPool {
			size = defaultSize
		}
		_, present := bySize[size]
		if pages, err := strconv.ParseInt(f.Memory.Originals[key], 10, 64); present && err == nil {
			bySize[size] = feature.Pool{PageBytes: size, Pages: pages}
		}
	}

	sysctl, pages := in.Sysctl(desired.DefaultPool, desired.DefaultPoolByPolicy)
	if sysctl != "" {
		at := diag.Path{"hardening", "sysctls", sysctl}
		bySize[defaultSize] = feature.Pool{PageBytes: defaultSize, Pages: min(pages, maxBytes/defaultSize), AskedAt: at}
		if len(c.HugePages) > 0 {
			r.Top().At("hardening", "sysctls").Key(sysctl).Errorf("%s and memory.hugePages both set huge pages", sysctl).
				Hintf("remove the sysctl, and give its pages as an amount in memory.hugePages")
		}
	}
	for _, pool := range c.configuredPools(in, r) {
		bySize[pool.PageBytes] = pool
	}
	return slices.SortedFunc(maps.Values(bySize), func(a, b feature.Pool) int { return cmp.Compare(b.PageBytes, a.PageBytes) })
}

func (c Config) configuredPools(in feature.Input, r diag.Report) []feature.Pool {
	var pools []feature.Pool
	var shares int64
	for _, name := range slices.Sorted(maps.Keys(c.HugePages)) {
		size, ok := readPageSize(name, r.Key(name))
		if !ok {
			continue
		}
		pages, share, ok := readPages(c.HugePages[name], size, in.Facts.MemoryBytes, r.At(name))
		shares += share
		if !ok || !offered(in, size, pages+share > 0, r.Key(name)) {
			continue
		}
		pool := feature.Pool{PageBytes: size, Pages: pages, AskedAt: diag.Path{"memory", "hugePages", name}, Key: desired.PoolKey(size)}
		// One pool has one key, so that a config can move here from hardening.sysctls and back.
		if size == in.Facts.HugePageSize {
			pool.Key = desired.DefaultPool
		}
		pools = append(pools, pool)
	}
	if shares >= whole {
		r.Errorf("the shares add up to all of the memory").Hintf("leave some for the system and for pods")
		return nil
	}
	return pools
}

// readPageSize takes only the spelling of the Node's resources, so that a later layer replaces an earlier one's entry.
func readPageSize(name string, at diag.Report) (int64, bool) {
	sizes := slices.Concat(commonSizes, armSizes)
	size, _ := quantity.Count(name) // 0 is no size either
	if slices.Contains(sizes, name) {
		return size, true
	}
	p := at.Errorf("%q is not a size of huge page", name)
	if usual := quantity.FormatBytes(size); slices.Contains(sizes, usual) {
		p.Hintf("write it as %s", usual)
	} else {
		p.Hintf("use %s; only arm64 has %s", strings.Join(commonSizes, " or "), strings.Join(armSizes, ", "))
	}
	return 0, false
}

// readPages returns the number of pages and, for a percentage, its basis points. A percentage is rounded down.
func readPages(text string, size, memory int64, at diag.Report) (pages, share int64, ok bool) {
	page := quantity.FormatBytes(size)
	if !strings.Contains(text, "%") {
		if count, err := strconv.ParseInt(text, 10, 20); err == nil && count > 0 {
			at.Errorf("%q has no unit", text).Hintf("give the memory, not the number of pages: %s of them are %s", text, quantity.FormatBytes(count*size))
			return 0, 0, false
		}
		bytes, ok := readBytes(text, at)
		if bytes%size != 0 {
			at.Errorf("%s is not a whole number of pages of %s", text, page).Hintf("the next such amount is %s", quantity.FormatBytes((bytes/size+1)*size))
			return 0, 0, false
		}
		return bytes / size, 0, ok
	}
	points, ok := quantity.BasisPoints(text)
	if !ok {
		at.Errorf("%q is not a percentage", text).Hintf("write it like 10%% or 2.5%%, with up to two decimals")
		return 0, 0, false
	}
	share = min(int64(points), whole) // the caller refuses so much
	memory = min(memory, maxBytes)
	pages = (memory/whole*share + memory%whole*share/whole) / size
	if pages == 0 && share > 0 && memory > 0 {
		at.Warnf("%s of this machine's %s is less than one page of %s, so it gets none", text, quantity.FormatBytes(memory), page).
			Hintf("ask for more, or for smaller pages")
	}
	return pages, share, true
}

// offered reports whether the machine has pages of that size, as far as that is known.
func offered(in feature.Input, size int64, wanted bool, at diag.Report) bool {
	name, known := quantity.FormatBytes(size), in.Facts.Memory.HugePages
	_, present := known[size]
	switch {
	case present:
		return true
	case known == nil:
		if wanted && slices.Contains(armSizes, name) {
			at.Notef("only some kernels for arm64 have pages of %s, and any other node refuses this config", name)
		}
		return true
	case wanted:
		refuse(in, at, "they are left out", "this machine has no huge pages of %s", name).Hint = sizesHint(in.Facts.Memory)
	}
	return false
}

func sizesHint(m facts.Memory) string {
	var names []string
	for _, size := range slices.Sorted(maps.Keys(m.HugePages)) {
		names = append(names, quantity.FormatBytes(size))
	}
	if len(names) == 0 {
		return "its kernel has none of any size, so remove the key"
	}
	return "use " + strings.Join(names, " or ")
}
