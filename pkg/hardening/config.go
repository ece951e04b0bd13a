// Package hardening configures the operating system under a node: sysctls, kernel modules, masked units, SSH,
// group memberships, SELinux and auditd.
package hardening

// Config is the hardening section. Its zero value stands for the defaults.
type Config struct {
	Sysctls       map[string]string   `json:"sysctls,omitempty" doc:"Kernel settings, added to the defaults or replacing them. The inotify limits and vm.max_map_count are floors: raised, never lowered."`
	SkipSysctls   []string            `json:"skipSysctls,omitempty" doc:"Default sysctls to leave as the image has them. The six that the kubelet demands cannot be skipped."`
	KernelModules []string            `json:"kernelModules,omitempty" doc:"Kernel modules to load at each boot, before sysctls are set."`
	MaskUnits     map[string]bool     `json:"maskUnits,omitempty" doc:"Units to stop and mask (true), or to leave as the image has them (false). By default update-engine.service, locksmithd.service and sshkeys.service are masked, unless the profile is upstream."`
	LeaveGroups   map[string][]string `json:"leaveGroups,omitempty" doc:"For each user, the groups to take it out of in /etc/group. Default: docker, rkt and wheel for core; a list for core replaces these, and [] keeps them all. A membership in Flatcar's read-only group file stays, and gets a warning."`
	SELinux       string              `json:"selinux,omitempty" enum:"permissive,enforcing" doc:"The SELinux mode, set at once and for later boots. Default: as the image has it."`
	DenyModules   []string            `json:"denyModules,omitempty" doc:"Kernel modules that cannot be loaded, by name or by an alias. One that is loaded already stays until a reboot."`
	SSH           *bool               `json:"ssh,omitempty" doc:"false stops and masks sshd and its sockets. Default: true, which leaves them as the image has them."`
}

// Audit is the auditd section. Its zero value keeps auditd off.
type Audit struct {
	Enabled      bool     `json:"enabled,omitempty" doc:"Run auditd and load the rules. When false, auditd.service is masked."`
	Execve       *bool    `json:"execve,omitempty" doc:"Record every program that is started, under the key auditing. Default: true."`
	Watches      *bool    `json:"watches,omitempty" doc:"Record changes to containerd's and the kubelet's programs and settings. Default: true."`
	Rules        []string `json:"rules,omitempty" doc:"Further rules in auditctl's syntax, one for each entry. They come before the built-in rules, and the first match wins."`
	MaxLogSizeMB int      `json:"maxLogSizeMB,omitempty" doc:"The size in megabytes at which the log is rotated. Default: 50."`
	MaxLogFiles  int      `json:"maxLogFiles,omitempty" doc:"How many log files are kept, from 2 to 999. Default: 5."`
}
