package kubelet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
)

const (
	// usualHugePage is the default size on x86-64, and on arm64 with pages of 4 KiB.
	usualHugePage = 2 * mib
	// hugePagesVar only makes the environment file change with the pool, since the kubelet counts huge pages
	// once, as it starts.
	hugePagesVar = "NODEAGENT_HUGE_PAGES"
)

func sizesHugePages(sysctl string) bool {
	key := sysctlconf.Canonical(sysctl)
	return key == "vm.nr_hugepages" || key == "vm.nr_hugepages_mempolicy"
}

// configuredHugePages returns the sysctl, as the config spells it, that sizes the pool of default huge pages.
func (r *renderer) configuredHugePages() (sysctl string, pages int64) {
	return r.configuredSysctl(sizesHugePages)
}

// configuredSysctl returns the last of the config's sysctls that matches, and its number.
func (r *renderer) configuredSysctl(matches func(key string) bool) (sysctl string, value int64) {
	for _, key := range slices.Sorted(maps.Keys(r.in.Sysctls)) {
		// The kernel reads the first word, and 0x10 and 010 as C does. Hardening reports other values.
		word, _, _ := strings.Cut(charset.Collapse(r.in.Sysctls[key]), " ")
		if n, err := strconv.ParseUint(word, 0, 63); err == nil && matches(key) {
			sysctl, value = key, int64(n)
		}
	}
	return sysctl, value
}

// hugePages returns the memory that is in huge pages once the config's sysctls are set.
func (r *renderer) hugePages() int64 {
	f := r.in.Facts
	sysctl, pages := r.configuredHugePages()
	current, _ := f.File(sysctlconf.File)
	wasOurs := slices.ContainsFunc(sysctlconf.Parse(sysctlconf.File, current), func(s sysctlconf.Setting) bool { return sizesHugePages(s.Key) })
	if sysctl == "" && !wasOurs {
		return f.HugePagesBytes
	}
	size := cmp.Or(f.HugePageSize, usualHugePage)
	return f.HugePagesBytes - f.DefaultHugePagesBytes + min(pages, maxAmount/size)*size
}
