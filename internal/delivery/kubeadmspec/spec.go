// Package kubeadmspec reads the kubeadm config in a Cluster API object, of v1beta1 or v1beta2: what it puts on a
// node, whether Cluster API and Ignition will take it, and how large its custom data will be. It does no I/O.
package kubeadmspec

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// The keys of a kubeadm config that nodeagent adds to.
const (
	FilesKey = "files"
	PreKey   = "preKubeadmCommands"
	PostKey  = "postKubeadmCommands"
)

// Spec is what a kubeadm config puts on a node, whether through its own fields or through additionalConfig.
type Spec struct {
	Node     *yamledit.Node
	Ignition bool

	// Files includes the text of units and drop-ins.
	Files       []File
	Links, Dirs []Path
	Units       []Unit
	Commands    []Command
	Flags       []Flag
	Disks       []Disk
	Arrays      []Array
	// PatchDirs are where kubeadm looks for its patches.
	PatchDirs []Path

	secrets Secrets
	// additional is nil without an additionalConfig.
	additional *yamledit.Document
}

// Path is a path that one node of the object names.
type Path struct {
	Node *yamledit.Node
	Path string
}

// File is a file that the node gets.
type File struct {
	Node *yamledit.Node
	Path string
	// Content is decoded. It is nil unless Known.
	Content []byte
	Known   bool
	// Secret is NAME/KEY, if the content comes from one.
	Secret     string
	Executable bool
	// Unit is set for a unit's text or a drop-in that additionalConfig gives as such.
	Unit string
	// Listed is set for an entry of files.
	Listed bool
}

// Mode returns the file's permissions, if the entry states them.
func (f File) Mode() (fs.FileMode, bool) {
	mode, err := strconv.ParseUint(f.Node.Text("mode"), 0, 32)
	if f.Listed {
		mode, err = strconv.ParseUint(f.Node.Text("permissions"), 8, 32)
	}
	return fs.FileMode(mode), err == nil
}

// Owner returns USER:GROUP, of which either may be empty.
func (f File) Owner() string {
	if f.Listed {
		return f.Node.Text("owner")
	}
	return cmp.Or(f.Node.Text("user", "name"), f.Node.Text("user", "id")) + ":" + cmp.Or(f.Node.Text("group", "name"), f.Node.Text("group", "id"))
}

// Unit is the switches of a unit in additionalConfig. Each is "true", "false", a variable or "".
type Unit struct {
	Node                *yamledit.Node
	Name, Enabled, Mask string
}

// Command is one entry of a list of commands.
type Command struct {
	Node       *yamledit.Node
	List, Text string
}

// Flag is one of kubeletExtraArgs.
type Flag struct {
	Node *yamledit.Node
	kubeletflags.Flag
}

// Disk is one entry that partitions, formats or mounts a disk. Each kind of entry has only some of the fields.
type Disk struct {
	Node                      *yamledit.Node
	Device, Label, MountPoint string
}

// Array is a RAID that Ignition makes, as /dev/md/Name.
type Array struct {
	Node    *yamledit.Node
	Name    string
	Members []string
}

// Secrets returns a Secret's value, if the Secret is at hand.
type Secrets func(name, key string) (value []byte, ok bool)

// Read takes apart a kubeadm config, less the entries that skip is true of. A problem has a line but no file.
func Read(node *yamledit.Node, secrets Secrets, skip func(*yamledit.Node) bool) (*Spec, diag.Problems) {
	s := &Spec{Node: node, Ignition: node.Text("format") == "ignition", secrets: secrets}
	problems := s.parseAdditional()
	s.read(skip)
	for _, key := range []string{FilesKey, PreKey, PostKey} {
		if list := node.Get(key); !list.IsNull() && !list.IsList() {
			problems = append(problems, refusal(list, "write each entry on a line that starts with a dash", "%s is not a list", key))
		}
	}
	return s, problems
}

// Current returns the whole config as it is now, after additions and removals.
func (s *Spec) Current() *Spec {
	now := &Spec{Node: s.Node, Ignition: s.Ignition, secrets: s.secrets, additional: s.additional}
	now.read(func(*yamledit.Node) bool { return false })
	return now
}

func (s *Spec) read(skip func(*yamledit.Node) bool) {
	node := s.Node
	for _, entry := range node.Items(FilesKey) {
		if !skip(entry) {
			s.Files = append(s.Files, listedFile(entry, s.secrets))
		}
	}
	for _, list := range []string{"bootCommands", PreKey, PostKey} {
		for _, entry := range node.Items(list) {
			if !skip(entry) {
				s.Commands = append(s.Commands, Command{entry, list, entry.Text()})
			}
		}
	}
	for _, phase := range []string{"initConfiguration", "joinConfiguration"} {
		s.readFlags(node.Get(phase, "nodeRegistration", "kubeletExtraArgs"))
		if dir := node.Get(phase, "patches", "directory"); dir.Text() != "" {
			s.PatchDirs = append(s.PatchDirs, Path{dir, strings.TrimSuffix(dir.Text(), "/")})
		}
	}
	s.readDisks()
	if s.additional != nil {
		s.readAdditional(s.additional.Root)
	}
}

func listedFile(entry *yamledit.Node, secrets Secrets) File {
	f := File{Node: entry, Path: entry.Text("path"), Listed: true, Executable: isExecutable(entry.Text("permissions"))}
	f.Content, f.Known = []byte(entry.Text("content")), true
	if from := entry.Get("contentFrom", "secret"); from != nil {
		f.Secret = from.Text("name") + "/" + from.Text("key")
		f.Content, f.Known = secrets(from.Text("name"), from.Text("key"))
	}
	switch entry.Text("encoding") {
	case "":
	case "base64":
		var err error
		if f.Content, err = base64.StdEncoding.AppendDecode(nil, f.Content); err != nil { // it may be a variable
			f.Content, f.Known = nil, false
		}
	default:
		f.Content, f.Known = nil, false
	}
	return f
}

// isExecutable reads the owner's digit of an octal mode.
func isExecutable(mode string) bool { return len(mode) >= 3 && mode[len(mode)-3]%2 == 1 }

// readFlags takes v1beta1's map and v1beta2's list.
func (s *Spec) readFlags(args *yamledit.Node) {
	for _, arg := range args.Items() {
		flag := kubeletflags.New(arg.Key, arg.Text())
		if args.IsList() {
			flag = kubeletflags.New(arg.Text("name"), arg.Text("value"))
		}
		s.Flags = append(s.Flags, Flag{arg, flag})
	}
}

func (s *Spec) readDisks() {
	for _, list := range []string{"partitions", "filesystems"} {
		for _, entry := range s.Node.Items("diskSetup", list) {
			s.Disks = append(s.Disks, Disk{Node: entry, Device: entry.Text("device"), Label: entry.Text("label")})
		}
	}
	for _, mount := range s.Node.Items("mounts") {
		fields := mount.Items()
		if len(fields) < 2 {
			continue
		}
		d := Disk{Node: mount, MountPoint: strings.TrimSuffix(fields[1].Text(), "/")}
		if source := fields[0].Text(); strings.HasPrefix(source, "/") {
			d.Device = source
		} else {
			d.Label = strings.TrimPrefix(source, "LABEL=")
		}
		s.Disks = append(s.Disks, d)
	}
}

// Remove takes out the nodes, and each list or map that is left empty, which v1beta2 would refuse.
func (s *Spec) Remove(nodes ...*yamledit.Node) error {
	for _, node := range nodes {
		s.prune(node)
	}
	return s.saveAdditional()
}

func (s *Spec) prune(node *yamledit.Node) {
	for node != s.Node && node.Parent() != nil {
		node.Remove()
		node = node.Parent()
		onlyNamed := node.Parent() != nil && node.Parent().Key == "units" && len(node.Items()) == 1
		if !IsEmpty(node) && !onlyNamed {
			return
		}
	}
}

// IsEmpty reports whether the API server would store nothing of a value. An empty list of taints does mean something.
func IsEmpty(node *yamledit.Node) bool {
	for n := range node.All() {
		if n.Text() != "" || n.Key == "taints" && n.IsList() {
			return false
		}
	}
	return true
}

func refusal(at *yamledit.Node, hint, format string, args ...any) diag.Problem {
	return diag.Problem{Severity: diag.Error, Line: at.Line, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// IsWindows reports whether a kubeadm config is for a Windows node.
func IsWindows(node *yamledit.Node) bool {
	return strings.HasPrefix(node.Text("joinConfiguration", "nodeRegistration", "criSocket"), "npipe:") ||
		slices.ContainsFunc(node.Items(FilesKey), func(f *yamledit.Node) bool { return strings.IndexByte(f.Text("path"), ':') == 1 }) ||
		slices.ContainsFunc(node.Items(PreKey), func(c *yamledit.Node) bool { return strings.HasPrefix(strings.ToLower(c.Text()), "powershell") })
}
