package desired

import (
	"fmt"
	"strings"
)

// Sysctl is a live kernel setting. Keeping it across boots in sysctl.d is a File.
type Sysctl struct {
	Key, Value string
	// Floor marks an integer that is raised to Value and never lowered.
	Floor bool
	// Optional marks a default that is skipped where the kernel lacks the key, as without IPv6.
	Optional bool
	// BestEffort makes any failure to set it a warning.
	BestEffort bool
	// Otherwise says what another value breaks, where that is known.
	Otherwise string
	// PageBytes has reports name a pool of huge pages by their size, instead of by Key.
	PageBytes int64
}

// These keys stand for settings outside /proc/sys, which are set, stored and restored like any other. An older
// release takes each for a key that the kernel lacks.
const (
	// SELinuxEnforce is the kernel's SELinux mode: 1 is enforcing, and 0 permissive.
	SELinuxEnforce = "selinux.enforce"
	// TransparentHugePages is always, madvise or never.
	TransparentHugePages = "huge-pages.transparent"
	// SwapSize is the size of SwapFile as a quantity, followed by SwapOff while the kernel does not use the file. It
	// is 0 without a file. The file is nodeagent's alone, so no earlier value is stored.
	SwapSize = "swap-file.size"

	poolPrefix = "huge-pages.hugepages-"
)

// SwapFile is the one swap space that nodeagent provides.
const (
	SwapFile = "/var/lib/nodeagent.swap"
	SwapOff  = ", off"
)

// Both of these sysctls are the number of huge pages of the default size.
const (
	DefaultPool         = "vm.nr_hugepages"
	DefaultPoolByPolicy = "vm.nr_hugepages_mempolicy"
)

// PoolKey returns the key for the number of huge pages of any size.
func PoolKey(pageBytes int64) string { return fmt.Sprintf("%s%dkB", poolPrefix, pageBytes>>10) }

// PoolPageBytes is the reverse of PoolKey. It returns 0 for any other key.
func PoolPageBytes(key string) int64 {
	var kB int64
	if _, err := fmt.Sscanf(key, poolPrefix+"%dkB", &kB); err != nil {
		return 0
	}
	return kB << 10
}

// Identity is the same for two keys of one setting.
func Identity(key string) string {
	if key == DefaultPoolByPolicy {
		return DefaultPool
	}
	return key
}

// IsPool reports whether s is a number of huge pages. The kernel takes any such number, and grants what it can.
func (s Sysctl) IsPool() bool {
	return Identity(s.Key) == DefaultPool || strings.HasPrefix(s.Key, poolPrefix)
}

// IsCapacity reports whether s is an amount that the kubelet counts only as it starts.
func (s Sysctl) IsCapacity() bool { return s.IsPool() || s.Key == SwapSize }
