package datadisk

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	localModel = "Microsoft NVMe Direct Disk v2"
	prePulled  = "/var/lib/containerd/pause"
)

var allDirs = []desired.LocalDir{
	{Name: "containerd", MountPoint: "/var/lib/containerd", Mode: 0o711, Copy: true},
	{Name: "pods", MountPoint: "/var/lib/kubelet/pods", Mode: 0o750},
	{Name: "logs", MountPoint: "/var/log/pods", Mode: 0o755},
}

// localRig adds mdadm, udev, bind mounts and one filesystem's files to the rig. Its array keeps its old content
// when it is made anew, as a real one does whose first disk was not blanked.
type localRig struct {
	*rig
	disks []string
	// array is the name of the md device, which udev changes at each boot.
	array string
	// serial numbers the arrays. madeOn is the one that the filesystem was made on, and current the one that exists.
	serial          int
	madeOn, current string
	// binds maps each mount point to its directory on the filesystem.
	binds     map[string]string
	unflushed bool
	noUdev    bool
	// before may fail or delay a program.
	before func(ctx context.Context, line string) error
}

func newLocalRig(t *testing.T, disks int) *localRig {
	r := &localRig{rig: newRig(t), array: "md127", binds: map[string]string{}}
	r.write(prePulled, "image")
	r.plug(r.array, "")
	r.plug("nvme0n1", "MSFT NVMe Accelerator v1.0")
	r.attach("sdb", "/dev/disk/azure/resource")
	r.resize(disks)
	return r
}

func (r *localRig) plug(name, model string) {
	r.write("/dev/"+name, "")
	r.must(os.Truncate(r.dev(name), 2*edgeSize))
	r.write(r.sys(name)+"/queue/rotational", "0")
	if model != "" {
		r.write("/sys/block/"+name+"/device/model", fmt.Sprintf("%-40s\n", model))
		r.write("/sys/class/nvme/"+strings.TrimSuffix(name, "n1")+"/model", model+"\n")
	}
}

// resize adds blank disks, or takes the last ones away.
func (r *localRig) resize(n int) {
	for len(r.disks) < n {
		r.disks = append(r.disks, fmt.Sprintf("nvme%dn1", len(r.disks)+1))
		r.plug(r.disks[len(r.disks)-1], localModel)
	}
	for _, name := range r.disks[n:] {
		r.remove("/sys/block/"+name, "/sys/class/nvme/"+strings.TrimSuffix(name, "n1"), "/dev/"+name, r.sys(name))
	}
	r.disks = r.disks[:n]
}

func (r *localRig) remove(names ...string) {
	for _, name := range names {
		r.must(os.RemoveAll(r.root.Host(name)))
	}
}

func (r *localRig) blank(i int)            { r.plug(r.disks[i], localModel) }
func (r *localRig) dev(name string) string { return r.root.Host("/dev/" + name) }
func (r *localRig) sys(name string) string { return "/sys/dev/block/" + number(name) }

// file is where a file on the filesystem lies while that is not staged.
func (r *localRig) file(name string) string { return "/filesystem/" + desired.LocalName + "/" + name }

func (r *localRig) mount(dirs ...desired.LocalDir) (facts.MountedLocalDisks, error) {
	return r.mountIn(r.t.Context(), dirs...)
}

func (r *localRig) mountIn(ctx context.Context, dirs ...desired.LocalDir) (facts.MountedLocalDisks, error) {
	return host{root: r.root, run: r.run, kernel: r}.mountLocal(ctx, dirs)
}

func (r *localRig) reboot() {
	r.unstage()
	if r.unflushed {
		copies, _ := filepath.Glob(r.root.Host(r.file("*/pause")))
		for _, name := range copies {
			r.must(os.Truncate(name, 0))
		}
	}
	r.unflushed = false
	clear(r.binds)
	r.rig.reboot()
	r.stop()
	next := map[string]string{"md127": "md126", "md126": "md127"}[r.array]
	r.must(os.Rename(r.dev(r.array), r.dev(next)))
	r.array = next
	if !r.noUdev {
		r.hold(r.disks)
	}
}

// hold puts the members among the disks into the array, and starts it if they are all of one array's.
func (r *localRig) hold(disks []string) (started bool) {
	superblocks := map[string]int{}
	for _, name := range disks {
		if text := r.superblock(r.dev(name)); strings.Contains(text, "linux_raid_member") {
			superblocks[text]++
			r.write(r.sys(name)+"/holders/"+r.array, "")
			r.write(r.sys(r.array)+"/slaves/"+name, "")
		}
	}
	state := "inactive"
	for text, n := range superblocks {
		if len(superblocks) == 1 && strings.HasSuffix(text, fmt.Sprintf("DEVICES=%d\n", n)) {
			state = "clean"
		}
	}
	r.write(r.sys(r.array)+"/md/array_state", state+"\n")
	return state == "clean"
}

func (r *localRig) stop() {
	for _, name := range r.disks {
		r.remove(r.sys(name) + "/holders")
	}
	r.remove(r.sys(r.array))
}

func (r *localRig) mdadm(args []string) error {
	refused := &command.ExitError{Program: "mdadm", Status: 1}
	var disks []string
	for _, arg := range args[1:] {
		if name := path.Base(arg); strings.HasPrefix(name, "nvme") {
			if disks = append(disks, name); r.root.Exists(r.sys(name) + "/holders") {
				return refused // it is busy
			}
		}
	}
	switch args[0] {
	case "--stop":
		if args[1] != r.dev(r.array) || len(r.binds) > 0 {
			return refused
		}
		r.stop()
		return nil
	case "--create":
		r.serial++
		r.current = strconv.Itoa(r.serial)
		for _, name := range disks {
			if err := r.step("superblock of", name); err != nil {
				return err
			}
			r.writeSuperblock(r.dev(name), member("any:"+desired.LocalName, r.current, len(disks)))
		}
	}
	if !r.hold(disks) {
		return refused
	}
	return nil
}

func member(name, uuid string, disks int) string {
	return fmt.Sprintf("TYPE=linux_raid_member\nUSAGE=raid\nLABEL=%s\nUUID=%s\nDEVICES=%d\n", name, uuid, disks)
}

func (r *localRig) run(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
	line := program + " " + strings.Join(args, " ")
	if r.before != nil {
		if err := r.before(ctx, line); err != nil {
			return nil, err
		}
	}
	last := args[len(args)-1]
	switch program {
	case "udevadm":
		return nil, nil
	case "blkid", "wipefs":
		return r.tools(ctx, timeout, program, args...)
	case "mkfs.ext4":
		r.remove("/filesystem")
		r.madeOn = r.current
		_, err := r.rig.run(ctx, timeout, program, args...)
		if i := slices.Index(args, "-U"); i >= 0 && err == nil {
			r.writeSuperblock(last, r.superblock(last)+"UUID="+args[i+1]+"\n")
		}
		return nil, err
	}
	if err := r.step(line); err != nil {
		return nil, err
	}
	switch {
	case program == "mdadm":
		return nil, r.mdadm(args)
	case program == "rm":
		return nil, os.RemoveAll(last)
	case program == "cp":
		r.unflushed = true
		return nil, os.CopyFS(last, os.DirFS(args[1]))
	case args[0] == "--bind":
		r.binds[r.nodePath(last)] = strings.TrimPrefix(r.nodePath(args[1]), stagingDir)
		r.writeTable(r.mounts...)
		return nil, nil
	}
	device := args[len(args)-2]
	if device == r.dev(r.array) && r.madeOn != r.current {
		r.t.Error("the remains of an earlier array's filesystem were mounted")
	}
	r.must(os.MkdirAll(r.root.Host("/filesystem"), 0o755))
	r.must(os.Remove(last))
	r.must(os.Rename(r.root.Host("/filesystem"), last))
	r.writeTable(mountEntry{device, stagingDir})
	return nil, nil
}

func (r *localRig) writeTable(staged ...mountEntry) {
	r.setMounts(staged...)
	table := r.read(r.root.Host("/proc/self/mountinfo"))
	device := r.array
	if len(r.disks) == 1 {
		device = r.disks[0]
	}
	for point, dir := range r.binds {
		table += fmt.Sprintf("3 1 %s %s %s rw - ext4 /dev/%s rw\n", number(device), dir, point, device)
	}
	r.write("/proc/self/mountinfo", table)
}

func (r *localRig) unstage() {
	if slices.ContainsFunc(r.mounts, func(m mountEntry) bool { return m.point == stagingDir }) {
		r.must(os.Rename(r.root.Host(stagingDir), r.root.Host("/filesystem")))
	}
}

func (r *localRig) flush(string) error {
	err := r.step("flush")
	r.unflushed = r.unflushed && err != nil
	return err
}

func (r *localRig) unmount(dir string) error {
	if err := r.step("unmount", dir); err != nil {
		return err
	}
	if delete(r.binds, r.nodePath(dir)); r.nodePath(dir) == stagingDir {
		r.unstage()
		r.mounts = nil
	}
	r.writeTable(r.mounts...)
	return nil
}

// mustMount also checks what every success promises.
func (r *localRig) mustMount(dirs ...desired.LocalDir) facts.MountedLocalDisks {
	r.t.Helper()
	result, err := r.mount(dirs...)
	r.must(err)
	if len(r.disks) == 0 {
		dirs = nil
	}
	if len(r.binds) != len(dirs) || len(r.mounts) > 0 || len(result.Warnings) > 0 {
		r.t.Fatalf("mounted are %v and %v, with %v", r.binds, r.mounts, result.Warnings)
	}
	for _, dir := range dirs {
		if r.binds[dir.MountPoint] != "/"+desired.LocalName+"/"+dir.Name || !r.root.Exists(r.file(dir.Name)) {
			r.t.Fatalf("%s shows %q", dir.MountPoint, r.binds[dir.MountPoint])
		}
		if dir.Copy && r.read(r.root.Host(r.file(dir.Name+"/pause"))) != "image" {
			r.t.Fatal("the pre-pulled image is damaged")
		}
	}
	if members, _ := r.root.ReadDir(r.sys(r.array) + "/slaves"); len(r.disks) > 1 && len(members) != len(r.disks) {
		r.t.Fatalf("the array has %v of %v", members, r.disks)
	}
	for _, name := range []string{"nvme0n1", "sdb"} {
		if r.superblock(r.dev(name)) != "" || strings.Contains(strings.Join(r.steps, " "), name) {
			r.t.Fatalf("%s is not a local disk, but was used: %q", name, r.steps)
		}
	}
	return result
}
