package desired

// Sysctl is a live kernel setting. Keeping it across boots in sysctl.d is a File.
type Sysctl struct {
	Key, Value string
	// Floor marks an integer that is raised to Value and never lowered.
	Floor bool
	// Optional marks a default that is skipped where the kernel lacks the key, as without IPv6.
	Optional bool
	// Otherwise says what another value breaks, where that is known.
	Otherwise string
}

// SELinuxEnforce is the Key of a Sysctl that stands for the kernel's SELinux mode: 1 is enforcing, and 0
// permissive. The mode lies outside /proc/sys, but is set, stored and restored like any other setting. An
// older release takes it for a key that the kernel lacks.
const SELinuxEnforce = "selinux.enforce"

// Swap is the swap space that nodeagent provides.
type Swap struct{}
