package fault

// The codes with which a command fails.
const (
	Usage          Code = "USAGE"
	ConfigInvalid  Code = "CONFIG_INVALID"
	FactsUnknown   Code = "FACTS_UNKNOWN"
	NotRoot        Code = "NOT_ROOT"
	Locked         Code = "LOCKED"
	Interrupted    Code = "INTERRUPTED"
	Deadline       Code = "DEADLINE"
	NoSpace        Code = "NO_SPACE"
	ReadOnly       Code = "READ_ONLY"
	Permission     Code = "PERMISSION_DENIED"
	PathConflict   Code = "PATH_CONFLICT"
	IO             Code = "IO_ERROR"
	StateDamaged   Code = "STATE_DAMAGED"
	StateTooNew    Code = "STATE_TOO_NEW"
	NoRollback     Code = "NOTHING_TO_ROLL_BACK"
	RollbackFailed Code = "ROLLBACK_FAILED"
	Held           Code = "ROLLBACK_HELD"
	Systemd        Code = "SYSTEMD_UNREACHABLE"
	UnitFailed     Code = "UNIT_FAILED"
	Unhealthy      Code = "SERVICE_UNHEALTHY"
	Sysctl         Code = "SYSCTL_FAILED"
	Module         Code = "MODULE_FAILED"
	Audit          Code = "AUDIT_FAILED"
	DiskMissing    Code = "DISK_MISSING"
	DiskNotBlank   Code = "DISK_NOT_BLANK"
	DiskFailed     Code = "DISK_FAILED"
	Metadata       Code = "METADATA_UNAVAILABLE"
	ProbeFailed    Code = "PROBE_FAILED"
	Download       Code = "DOWNLOAD_FAILED"
	NotDelivered   Code = "NOT_DELIVERED"
	TooLarge       Code = "OUTPUT_TOO_LARGE"
	Internal       Code = "INTERNAL"
)

func runCodes() []Entry {
	return []Entry{
		{Usage, "A command, flag or argument is wrong.", "See `nodeagent COMMAND --help`."},
		{ConfigInvalid, "The config or a secret file is missing or wrong.", "Fix the lines named; `nodeagent validate FILE` checks a config anywhere."},
		{FactsUnknown, "The CPU count, the memory or a program's version could not be read.", "Install the program, or state the fact with --cpus, --memory, --kubelet-version or --containerd-version."},
		{NotRoot, "The command needs root on this machine.", "Run it as root, or work on a directory with --root DIR."},
		{Locked, "Another run kept the lock past the deadline.", "Wait for the process named, or stop it; the next run cleans up after it."},
		{Interrupted, "A signal ended the run, and its changes were undone.", "Run the command again."},
		{Deadline, "The run used up its time, and its changes were undone.", "Look at the step named, then run again, if need be with a longer --timeout."},
		{NoSpace, "A filesystem is full.", "Free space or inodes on the filesystem named."},
		{ReadOnly, "A path is on a read-only filesystem.", "Remount it for writing; `dmesg` shows whether the kernel remounted it after an error."},
		{Permission, "A path may not be read or written.", "Check its owner and mode, and `lsattr` for the immutable flag."},
		{PathConflict, "Something of the wrong kind is in the way, such as a directory where a file belongs.", "Move it away; nodeagent does not delete what it cannot restore."},
		{IO, "A read, write or sync failed.", "Look for disk errors in `dmesg`."},
		{StateDamaged, "A file in /var/lib/nodeagent fails its checksum or cannot be parsed.", "Run `nodeagent apply`: it sets the file aside and takes ownership afresh."},
		{StateTooNew, "A newer nodeagent wrote /var/lib/nodeagent.", "Put the newer binary back."},
		{NoRollback, "No earlier generation is stored.", "Apply the config that you want instead; only the last change can be rolled back."},
		{RollbackFailed, "Undoing a change failed as well.", "Remove the cause named, then run `nodeagent apply` or reboot: both finish the undoing first."},
		{Held, "A rollback is being held, so the config on disk is not in force.", "Fix the config, or run `nodeagent apply` to try it again."},
		{Systemd, "systemd did not answer over D-Bus in time.", "Check `systemctl is-system-running`; reboot if that hangs too."},
		{UnitFailed, "systemd could not start, stop or reload a unit.", "Read `journalctl -u UNIT`."},
		{Unhealthy, "containerd's CRI or the kubelet's health check did not answer.", "Read the unit's log lines for the setting that it rejects."},
		{Sysctl, "The kernel refused a sysctl.", "Check the key and value; a key that belongs to a module needs it in hardening.kernelModules."},
		{Module, "A kernel module could not be loaded.", "Check its name with `modinfo`."},
		{Audit, "The audit rules could not be loaded.", "Run `augenrules --load` to see why; rules locked with `-e 2` need a reboot."},
		{DiskMissing, "No device appeared for a data disk's LUN.", "Attach the disk at that LUN in the machine template, or take it out of the config."},
		{DiskNotBlank, "A data disk has no usable filesystem and is not provably blank, so it was not formatted.", "Attach an empty disk, or wipe this one yourself if its data may go."},
		{DiskFailed, "Formatting, filling or mounting a data disk failed.", "Read the tool's message, and `dmesg`."},
		{Metadata, "Azure's metadata service did not answer.", "Check the route to it, or take the azure section out."},
		{ProbeFailed, "A mirror refused its credentials or could not be asked.", "Fix the credentials or the mirror; without --probe the config is applied unasked."},
		{Download, "The binary could not be downloaded, or its SHA-512 differs.", "Check --binary-url and --binary-sha512, the proxy and the CA, then render again."},
		{NotDelivered, "A file of nodeagent's is missing from the bootstrap data, so kubeadm did not run.", "Find the patch or edit that replaces `files` after `nodeagent inject`, and run inject last."},
		{TooLarge, "The rendered output exceeds Azure's or Cluster API's size limit.", "Shrink the largest parts named, or bake them into the image."},
		{Internal, "A failure that nodeagent has no name for.", "Report it with the output of `nodeagent bundle`."},
	}
}
