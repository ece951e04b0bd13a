package datadisk

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	imageSize = 4 << 20
	// The fake filesystem's superblock is the text that blkid prints for it.
	superblockAt, superblockSize = 1024, 256
)

var (
	kubeletDisk = desired.Disk{LUN: 2, Label: "kubelet_disk", Filesystem: "ext4", MountPoint: "/var/lib/kubelet"}
	etcdDisk    = desired.Disk{LUN: 0, Label: "etcd_disk", Filesystem: "ext4", MountPoint: "/var/lib/etcddisk"}

	errPowerCut = errors.New("power cut")
)

// rig is a machine whose disks are image files, and whose mounts are only entries in its table.
type rig struct {
	t    *testing.T
	root tree.Root
	// tools runs blkid, wipefs and mkfs, and relabel changes a label. Both are fakes unless a test replaces them.
	tools   command.Runner
	relabel func(device, label string) error

	// running has the programs take turns.
	running sync.Mutex
	mounts  []mountEntry
	// copied is what has been written to each device's filesystem, and durable what would survive a power cut.
	copied, durable map[string]string
	// steps lists what changed the machine. Once it has cutAfter entries, every step fails.
	steps    []string
	cutAfter int
}

type mountEntry struct{ device, point string }

func newRig(t *testing.T) *rig {
	r := &rig{t: t, root: tree.New(t.TempDir()), cutAfter: -1, copied: map[string]string{}, durable: map[string]string{}}
	r.tools = r.fakeTools
	r.relabel = func(device, label string) error {
		r.writeSuperblock(device, strings.Replace(r.superblock(device), provisionalLabel, label, 1))
		return nil
	}
	r.setMounts()
	return r
}

func (r *rig) mountAll(disks ...desired.Disk) ([]facts.MountedDisk, error) {
	return host{root: r.root, run: r.run, kernel: r}.mountAll(r.t.Context(), disks)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(name, content string) {
	r.t.Helper()
	r.must(os.MkdirAll(path.Dir(r.root.Host(name)), 0o755))
	r.must(os.WriteFile(r.root.Host(name), []byte(content), 0o644))
}

// attach plugs in a blank disk, and returns its image's path.
func (r *rig) attach(name, link string) string {
	r.write("/dev/"+name, "")
	r.write("/sys/dev/block/"+number(name)+"/queue/rotational", "0")
	r.must(os.Truncate(r.root.Host("/dev/"+name), imageSize))
	r.must(os.MkdirAll(path.Dir(r.root.Host(link)), 0o755))
	r.must(os.Symlink("/dev/"+name, r.root.Host(link)))
	return r.root.Host("/dev/" + name)
}

func (r *rig) poke(device string, offset int64, data string) {
	r.t.Helper()
	f, err := os.OpenFile(device, os.O_WRONLY, 0)
	r.must(err)
	_, err = f.WriteAt([]byte(data), offset)
	r.must(errors.Join(err, f.Close()))
}

func (r *rig) read(device string) string {
	data, err := os.ReadFile(device)
	r.must(err)
	return string(data)
}

func (r *rig) superblock(device string) string {
	f, err := os.Open(device)
	r.must(err)
	text := make([]byte, superblockSize)
	_, err = f.ReadAt(text, superblockAt)
	r.must(errors.Join(err, f.Close()))
	return strings.Trim(string(text), "\x00")
}

func (r *rig) writeSuperblock(device, text string) {
	r.poke(device, superblockAt, text+strings.Repeat("\x00", superblockSize-len(text)))
}

func filesystem(kind, label string) string {
	return "TYPE=" + kind + "\nUSAGE=filesystem\nLABEL=" + label + "\n"
}

func (r *rig) setMounts(mounts ...mountEntry) {
	r.mounts = mounts
	table := "1 0 8:1 / / rw - ext4 /dev/root rw\n"
	for _, m := range mounts {
		table += fmt.Sprintf("2 1 %s / %s rw - ext4 source rw\n", number(m.device), m.point)
	}
	r.write("/proc/self/mountinfo", table)
}

func (r *rig) nodePath(host string) string { return strings.TrimPrefix(host, r.root.Host("")) }

func (r *rig) mountedOn(dir string) string {
	for _, m := range r.mounts {
		if m.point == r.nodePath(dir) {
			return m.device
		}
	}
	r.t.Errorf("nothing is mounted on %s", dir)
	return ""
}

func (r *rig) step(words ...string) error {
	if len(r.steps) == r.cutAfter {
		return errPowerCut
	}
	r.steps = append(r.steps, strings.ReplaceAll(strings.Join(words, " "), r.root.Host(""), ""))
	return nil
}

// reboot loses the mounts, /run and whatever was not written out.
func (r *rig) reboot() {
	r.setMounts()
	r.must(os.RemoveAll(r.root.Host("/run")))
	clear(r.copied)
	r.steps, r.cutAfter = nil, -1
}

func (r *rig) run(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
	r.running.Lock()
	defer r.running.Unlock()
	if program != "blkid" && program != "wipefs" {
		if err := r.step(append([]string{program}, args...)...); err != nil {
			return nil, err
		}
	}
	last := args[len(args)-1]
	switch program {
	case "mount":
		r.setMounts(append(r.mounts, mountEntry{args[len(args)-2], r.nodePath(last)})...)
		return nil, nil
	case "cp":
		r.copied[r.mountedOn(last)] = path.Clean(r.nodePath(args[len(args)-2]))
		return command.Run(ctx, timeout, program, args...)
	}
	return r.tools(ctx, timeout, program, args...)
}

func (r *rig) fakeTools(_ context.Context, _ time.Duration, program string, args ...string) ([]byte, error) {
	device := args[len(args)-1]
	if program == "wipefs" {
		return nil, nil
	}
	if program == "blkid" {
		if text := r.superblock(device); text != "" {
			return []byte(text), nil
		}
		return nil, &command.ExitError{Program: program, Status: blkidNothing}
	}
	// Like mke2fs: clear the old superblock, write the metadata, and the new superblock last.
	delete(r.durable, device)
	r.writeSuperblock(device, "")
	r.poke(device, 4096, "group descriptors")
	if err := r.step("superblock"); err != nil {
		return nil, err
	}
	r.writeSuperblock(device, filesystem(strings.TrimPrefix(program, "mkfs."), args[slices.Index(args, "-L")+1]))
	return nil, r.step("exit")
}

// number makes up a device's major:minor from its name.
func number(device string) string {
	return fmt.Sprintf("8:%d", crc32.ChecksumIEEE([]byte(path.Base(device)))>>12)
}

func (r *rig) deviceNumber(device string) (string, error) {
	_, err := os.Stat(device)
	return number(device), err
}

func (r *rig) flush(dir string) error {
	if err := r.step("flush"); err != nil {
		return err
	}
	if device := r.mountedOn(dir); r.copied[device] != "" {
		r.durable[device] = r.copied[device]
	}
	return nil
}

func (r *rig) label(dir string) (string, error) {
	found, err := parseSignature(r.superblock(r.mountedOn(dir)))
	return found.label, err
}

func (r *rig) setLabel(dir, label string) error {
	if err := r.step("label", label); err != nil {
		return err
	}
	return r.relabel(r.mountedOn(dir), label)
}

func (r *rig) unmount(dir string) error {
	if err := r.step("unmount", dir); err != nil {
		return err
	}
	r.setMounts(slices.DeleteFunc(r.mounts, func(m mountEntry) bool { return m.point == r.nodePath(dir) })...)
	return nil
}

func (r *rig) linkOf(d desired.Disk) string {
	target, _ := os.Readlink(r.root.Host(desired.DiskLinkDir + "/" + d.Label))
	return target
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s); want %s with %q", err, fault.CodeOf(err), code, text)
	}
}
