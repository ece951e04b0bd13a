package datadisk

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestMain(m *testing.M) { treetest.Main(m) }

// usedRig has run on its disks, and a pod has written to them.
func usedRig(t *testing.T, disks int) *localRig {
	r := newLocalRig(t, disks)
	r.mustMount(allDirs...)
	r.write(r.file("pods/data"), "emptyDir")
	return r
}

func (r *localRig) keptData() bool { return r.root.Exists(r.file("pods/data")) }

func TestLocalDisksAreStriped(t *testing.T) {
	r := newLocalRig(t, 2)
	r.write("/var/lib/kubelet/pods/stale/file", "")
	result := r.mustMount(allDirs...)
	top := stagingDir + "/nodeagent-local"
	want := []string{
		"mdadm --create /dev/md/nodeagent-local --run --level=0 --metadata=1.2 --name=nodeagent-local --homehost=any --raid-devices=2 /dev/nvme1n1 /dev/nvme2n1",
		"superblock of nvme1n1", "superblock of nvme2n1",
		"mkfs.ext4 -F -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 -U 1 -q -L nodeagent+ /dev/md127", "superblock", "exit",
		"mount -t ext4 /dev/md127 " + stagingDir, "label nodeagent-local", "flush", "unmount " + stagingDir,
		"mount -t ext4 -o private /dev/md127 " + stagingDir, "cp -a /var/lib/containerd/. " + top + "/containerd.new", "flush",
		"mount --bind " + top + "/containerd /var/lib/containerd",
		"mount --bind " + top + "/pods /var/lib/kubelet/pods",
		"mount --bind " + top + "/logs /var/log/pods",
		"flush", "unmount " + stagingDir,
	}
	if diff := cmp.Diff(want, r.steps); diff != "" || !result.Formatted || result.Device != "/dev/md127" || len(result.Mounted) != 3 {
		t.Errorf("%s%+v", diff, result)
	}
	if r.root.Exists(r.file("pods/stale")) {
		t.Error("an old pod's files came back from the OS disk")
	}
	r.steps = nil
	if r.mustMount(allDirs...); len(r.steps) > 0 {
		t.Errorf("a second run did %q", r.steps)
	}
}

func TestOneLocalDiskOrNoneNeedsNoArray(t *testing.T) {
	r := newLocalRig(t, 0)
	if r.mustMount(allDirs...); len(r.steps) > 0 {
		t.Errorf("without disks: %q", r.steps)
	}
	r.resize(1)
	if result := r.mustMount(allDirs...); result.Device != "/dev/nvme1n1" || r.serial > 0 {
		t.Errorf("got %+v after %q", result, r.steps)
	}
}

// localHistories lead to a boot, and say whether the pods' data outlasts it.
var localHistories = map[string]struct {
	disks  int
	change func(r *localRig)
	keeps  bool
}{
	"reboot with one":     {1, func(*localRig) {}, true},
	"reboot with two":     {2, func(*localRig) {}, true},
	"reboot without udev": {2, func(r *localRig) { r.noUdev = true }, true},
	"all blank":           {2, func(r *localRig) { r.blank(0); r.blank(1) }, false},
	"the second blank":    {2, func(r *localRig) { r.blank(1) }, false},
	"one to two":          {1, func(r *localRig) { r.resize(2) }, false},
	"two to one":          {2, func(r *localRig) { r.resize(1) }, false},
	"two to three":        {2, func(r *localRig) { r.resize(3) }, false},
	"three to two":        {3, func(r *localRig) { r.resize(2) }, false},
}

// TestLocalDisksHealAfterAPowerCut cuts each history's boot before each of its steps, and last not at all.
func TestLocalDisksHealAfterAPowerCut(t *testing.T) {
	for name, history := range localHistories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for cut, err := 0, errPowerCut; err != nil; cut++ {
				r := usedRig(t, history.disks)
				history.change(r)
				r.reboot()
				r.cutAfter = cut
				if _, err = r.mount(allDirs...); err != nil && !errors.Is(err, errPowerCut) {
					t.Fatalf("cut after %q: %v", r.steps, err)
				}
				done := r.steps
				r.reboot()
				if result := r.mustMount(allDirs...); r.keptData() != history.keeps || err == nil && result.Formatted {
					t.Fatalf("cut after %q: data kept: %v, %+v", done, r.keptData(), result)
				}
			}
		})
	}
}

func TestLocalDisksThroughRandomHistories(t *testing.T) {
	t.Parallel()
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newLocalRig(t, random.IntN(4))
		for boot := range 6 {
			had := r.keptData() && len(r.disks) > 0
			dirs := slices.DeleteFunc(slices.Clone(allDirs), func(d desired.LocalDir) bool { return d.Name != "pods" && random.IntN(2) == 0 })
			changed := false
			switch n := random.IntN(4); random.IntN(4) {
			case 0:
				changed = n != len(r.disks)
				r.resize(n)
			case 1:
				if changed = n < len(r.disks); changed {
					r.blank(n)
				}
			}
			r.noUdev = random.IntN(3) == 0
			for range random.IntN(3) {
				r.reboot()
				r.cutAfter = random.IntN(20)
				if _, err := r.mount(dirs...); err != nil && !errors.Is(err, errPowerCut) {
					t.Fatalf("seed %d, boot %d: %v", seed, boot, err)
				}
			}
			r.reboot()
			if r.mustMount(dirs...); len(r.disks) == 0 {
				continue
			}
			if entries, _ := r.root.ReadDir(r.file("")); len(entries) != len(dirs) || r.keptData() != (had && !changed) {
				t.Fatalf("seed %d, boot %d: the disks hold %v for %v; data kept: %v", seed, boot, entries, dirs, r.keptData())
			}
			r.write(r.file("pods/data"), "emptyDir")
		}
	}
}

func TestOthersDataOnOneLocalDiskLeavesAllUntouched(t *testing.T) {
	for want, spoil := range map[string]func(r *localRig, device string){
		"someone else's xfs":               func(r *localRig, device string) { r.writeSuperblock(device, filesystem("xfs", "cache")) },
		"someone else's ext4":              func(r *localRig, device string) { r.writeSuperblock(device, filesystem("ext4", "")) },
		"someone else's linux_raid_member": func(r *localRig, device string) { r.writeSuperblock(device, member("nodeagent-local:0", "9", 2)) },
		"gpt partition table":              func(r *localRig, device string) { r.writeSuperblock(device, "PTTYPE=gpt\n") },
		"data of an unknown kind":          func(r *localRig, device string) { r.poke(device, 8192, "raw") },
		"is part of dm-0":                  func(r *localRig, device string) { r.write(r.sys(device)+"/holders/dm-0", "") },
		"includes sdb, which is not":       func(r *localRig, _ string) { r.write(r.sys(r.array)+"/slaves/sdb", "") },
	} {
		t.Run(want, func(t *testing.T) {
			r := usedRig(t, 2)
			r.blank(1)
			r.reboot()
			spoil(r, r.dev(r.disks[1]))
			content := func() string { return r.read(r.dev(r.disks[0])) + r.read(r.dev(r.disks[1])) }
			before := content()
			_, err := r.mount(allDirs...)
			wantFault(t, err, fault.DiskNotBlank, want)
			if len(r.steps) > 0 || content() != before {
				t.Errorf("the disks were touched: %q", r.steps)
			}
		})
	}
}

func TestOthersFilesystemOnTheArrayIsLeft(t *testing.T) {
	r := usedRig(t, 2)
	r.reboot()
	r.writeSuperblock(r.dev(r.array), filesystem("xfs", "cache"))
	_, err := r.mount(allDirs...)
	wantFault(t, err, fault.DiskNotBlank, "array at /dev/md126 holds someone else's xfs")
}

// failOnce has the first program whose command line has text exit with an error.
func (r *localRig) failOnce(text string) {
	r.before = func(_ context.Context, line string) error {
		if !strings.Contains(line, text) {
			return nil
		}
		r.before = nil
		return &command.ExitError{Program: strings.Fields(line)[0], Status: 32, Stderr: "refused"}
	}
}

func TestALocalFilesystemThatDoesNotMountIsMadeAfresh(t *testing.T) {
	r := usedRig(t, 2)
	r.reboot()
	r.failOnce("mount -t ext4")
	if result := r.mustMount(allDirs...); !result.Formatted {
		t.Errorf("got %+v", result)
	}
}

func TestAFailedBindTakesTheOthersBack(t *testing.T) {
	r := usedRig(t, 2)
	r.reboot()
	r.failOnce("/var/log/pods")
	result, err := r.mount(allDirs...)
	wantFault(t, err, fault.DiskFailed, "mount exited with status 32: refused")
	if len(r.binds)+len(r.mounts)+len(result.Mounted) > 0 || !r.keptData() {
		t.Errorf("left are %v and %v; data kept: %v", r.binds, r.mounts, r.keptData())
	}
}

func TestMountedLocalDirsAreNeitherHiddenNorDeleted(t *testing.T) {
	r := newLocalRig(t, 1)
	r.setMounts(mountEntry{"sdz", "/var/lib/kubelet/pods/1/volume"})
	_, err := r.mount(allDirs...)
	wantFault(t, err, fault.DiskFailed, "would hide")

	r.reboot()
	r.mustMount(allDirs[1])
	r.write(r.file("pods/data"), "emptyDir")
	if result, err := r.mount(allDirs[2]); err != nil || len(result.Mounted) != 1 || !r.keptData() {
		t.Errorf("got %+v, %v; data kept: %v", result, err, r.keptData())
	}
}

func TestLocalDisksKeepToTheirTime(t *testing.T) {
	for _, c := range []struct {
		hangs      string
		boot, took time.Duration
		failure    string
	}{
		{"cp ", 240 * time.Second, 150 * time.Second, ""},
		{"cp ", 100 * time.Second, 40 * time.Second, ""},
		{"mkfs", 240 * time.Second, 200 * time.Second, "not finished after 3m20s"},
		{"mdadm", 100 * time.Second, 70 * time.Second, "not finished after 1m10s"},
	} {
		t.Run(fmt.Sprint(c.hangs, c.boot), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newLocalRig(t, 2)
				r.before = func(ctx context.Context, line string) error {
					if strings.HasPrefix(line, c.hangs) {
						<-ctx.Done()
					}
					return context.Cause(ctx)
				}
				ctx, cancel := context.WithTimeout(t.Context(), c.boot)
				defer cancel()
				began := time.Now()
				result, err := r.mountIn(ctx, allDirs...)
				if took := time.Since(began); took != c.took {
					t.Errorf("it took %s", took)
				}
				if c.failure != "" {
					wantFault(t, err, fault.DiskFailed, c.failure)
					return
				}
				r.must(err)
				wantFault(t, errors.Join(result.Warnings...), fault.DiskFailed, "/var/lib/containerd starts empty")
				if entries, err := r.root.ReadDir(r.file("containerd")); err != nil || len(entries) > 0 || len(r.binds) != 3 {
					t.Errorf("got %v, %v, with %v", entries, err, r.binds)
				}
			})
		})
	}
}

func TestALateLocalDiskIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := usedRig(t, 2)
		r.reboot()
		listed, away := r.root.Host("/sys/block/nvme2n1"), r.root.Host("/away")
		r.must(os.Rename(listed, away))
		_, err := r.mount(allDirs...)
		wantFault(t, err, fault.DiskMissing, "only 1 of 2 local disks appeared: waited 15s")

		time.AfterFunc(10*time.Second, func() { _ = os.Rename(away, listed) }) // the mount fails without it
		if r.mustMount(allDirs...); !r.keptData() {
			t.Error("the data is gone")
		}
	})
}
