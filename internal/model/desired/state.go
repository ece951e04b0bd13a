// Package desired describes a configured node as plain data. Features add to a State; the engine makes it so.
package desired

import (
	"io/fs"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// State is what a node should look like. Whatever an earlier run added and this State lacks is taken
// away again, and what it had replaced is put back.
type State struct {
	Files   []File
	Dirs    []Dir
	Tighten []Tighten
	Units   []Unit
	Sysctls []Sysctl
	// Modules are loaded before sysctls are set, and never unloaded.
	Modules []string
	// LeaveGroups are memberships that must not exist.
	LeaveGroups []Membership
	// KeptGroups are those of LeaveGroups that a read-only file of the image keeps in force all the same.
	KeptGroups []Membership
	// Hosts are lines for /etc/hosts, such as "127.0.0.1 api.example.com".
	Hosts []string
	Disks []Disk
	Local LocalDisks
	// DeferredDisks wait for the next boot, since services run. DeferredFiles are the paths of the files that
	// lack them meanwhile. Applying ignores both.
	DeferredDisks []Disk
	DeferredFiles []string
	// Due are the effects that the machine calls for although no file changes, such as the repair of the CA bundle.
	Due []Effect
	// Partial is set when a part of the config could not be rendered. Whatever that config gave the node when it was
	// applied, and this State lacks, is then kept.
	Partial bool
	// Programs are those for which the files were rendered.
	Programs Programs
}

// Programs holds minor versions, such as 1.34. One that was only assumed is empty.
type Programs struct {
	Kubelet    string `json:"kubelet,omitempty"`
	Containerd string `json:"containerd,omitempty"`
}

// HostsFile is where Hosts go, each ending in HostsMark.
const (
	HostsFile = "/etc/hosts"
	HostsMark = " # nodeagent"
)

// File is a file that nodeagent owns whole. Missing parents are created with mode 0755.
type File struct {
	Path    string
	Mode    fs.FileMode
	Owner   Owner
	Content []byte
	// Display is Content with each secret replaced by spec.Redacted. It must be set when Content holds a
	// secret, or when someone else's file at Path might, and the mode must then be 0600 unless the file is Custom.
	Display []byte
	// Effects make a running node notice that the file was written or removed. A change under UnitDir
	// reloads systemd without being asked.
	Effects []Effect
	// EffectKey, when set, is the part of Content that running programs care about: Effects are skipped
	// while it stays the same.
	EffectKey []byte
	// RepeatAfterMount has Effects happen again whenever a disk is mounted.
	RepeatAfterMount bool
	// Superseded is what an earlier release wrote here, where running programs need not notice the
	// difference. It counts as nodeagent's own, and is replaced without Effects.
	Superseded []byte
	// Seed marks a file that others may take over: it is written or removed only while it is missing,
	// empty or as nodeagent wrote it. A Seed without Content leaves the path as it is.
	Seed bool
	// Deliver marks a file that render ships, because systemd must see it before it plans the first boot.
	// It may depend on no fact and hold no secret, and changing it rolls every node pool.
	Deliver bool
	// Custom marks a file whose text is the operator's. It may defeat nodeagent's settings like anyone else's.
	Custom bool
}

const (
	// WrittenBy starts each file of nodeagent's that has a header, so that it is recognised without the state.
	WrittenBy = "# Written by nodeagent."
	// Header is the usual first line.
	Header = WrittenBy + " Change the NodeConfig instead.\n"
)

// AllSecret is the Display of a file that is one secret. Nothing is shown of whatever stands at its path.
const AllSecret = spec.Redacted + "\n"

// Owner is a file's user and group. The zero value is root. An ordinary user under --root cannot set owners,
// so there they are neither set nor compared.
type Owner struct{ UID, GID int }

// Dir is a directory that must exist with this mode. Its contents are not touched.
type Dir struct {
	Path string
	Mode fs.FileMode
}

// Tighten takes the permissions outside Max from someone else's file, if it exists.
type Tighten struct {
	Path string
	Max  fs.FileMode
}

// UnitDir is where units and their drop-ins go.
const UnitDir = "/etc/systemd/system"

// Nodeagent is the unit that runs nodeagent on every boot.
const Nodeagent = "nodeagent.service"

// The services whose health decides whether a change stays.
const (
	Containerd = "containerd.service"
	Kubelet    = "kubelet.service"
)

// Auditd is the audit daemon, and AuditRules the unit in which the image loads the rules.
const (
	Auditd     = "auditd.service"
	AuditRules = "audit-rules.service"
)

// Unit is the state of a systemd unit. Its file, if it is ours, is a File.
type Unit struct {
	Name string
	// Masked units are also stopped. A listed unit that is not Masked loses a mask that came with the image.
	Masked bool
	// StartWhenUnmasked has a Masked unit started once the State lacks the mask.
	StartWhenUnmasked bool
	// WantedBy enables the unit in this target.
	WantedBy string
	// LinkedIn enables it in these directories below UnitDir, such as kubelet.service.requires. Disabled takes
	// those links away instead, and stops the unit when it does.
	LinkedIn []string
	Disabled bool
	// Custom marks an operator's unit, which may run to its end. Unless it is Disabled, it is started when it is
	// enabled, when its files change and when it has failed.
	Custom bool
	// Running starts the unit when it is down, and stops it once the State lacks it, unless it ran before.
	Running bool
	// NoBootWait has a boot queue the unit's start instead of waiting for it. A unit that is slow, or that may
	// be ordered after nodeagent.service, needs it.
	NoBootWait bool
	// Deliver marks an enabling or a mask that render ships.
	Deliver bool
}

// Membership is a user's place in a group.
type Membership struct {
	User  string `json:"user"`
	Group string `json:"group"`
}
