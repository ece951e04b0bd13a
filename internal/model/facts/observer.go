package facts

import "context"

// Observer reads the live state of a running node. Every call is bounded in time, even without a
// deadline in its context.
type Observer interface {
	// Sysctl returns a value with its white space collapsed to single spaces. The error for a key that the
	// kernel lacks matches fs.ErrNotExist.
	Sysctl(key string) (string, error)
	// ModuleLoaded also counts a module that is built into the kernel.
	ModuleLoaded(name string) bool
	// Units returns the status of each unit, in the order asked, from one round trip.
	Units(ctx context.Context, names ...string) ([]UnitStatus, error)
	// Mounted reports whether a filesystem is mounted on dir.
	Mounted(dir string) (bool, error)
	// LocalDisks returns the local NVMe disks, and what nodeagent has mounted from them.
	LocalDisks() (LocalDisks, error)
	// Healthy asks once: containerd for an answer from CRI, the kubelet for its health check, and any
	// other unit whether it is active.
	Healthy(ctx context.Context, unit string) error
	// Logs returns the unit's last journal lines of this boot, not yet redacted.
	Logs(ctx context.Context, unit string, lines int) []string
	// AuditRules returns the rules in the kernel, as auditctl lists them.
	AuditRules(ctx context.Context) ([]string, error)
	// AuditEnabled is false once someone has switched the kernel's auditing off, which leaves the rules listed.
	AuditEnabled(ctx context.Context) (bool, error)
}

// SELinuxMode names a value of the setting desired.SELinuxEnforce. It is empty for any other text.
func SELinuxMode(enforce string) string {
	return map[string]string{"0": "permissive", "1": "enforcing"}[enforce]
}
