package datadisk

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestBlankDisk(t *testing.T) {
	for device, link := range map[string]string{"sdc": scsiPrefix + "2", "nvme0n4": byLUNPrefix + "2"} {
		t.Run(device, func(t *testing.T) {
			r := newRig(t)
			image := r.attach(device, link)
			disk := kubeletDisk
			disk.Options = []string{"noatime", "nodev"}
			results, err := r.mountAll(disk)
			r.must(err)

			dev := "/dev/" + device
			want := []string{
				"mkfs.ext4 -F -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 -q -L nodeagent+ " + dev, "superblock", "exit",
				"mount -t ext4 " + dev + " " + stagingDir, "cp -a /var/lib/kubelet/. " + stagingDir, "flush", "unmount " + stagingDir,
				"mount -t ext4 " + dev + " " + stagingDir, "label kubelet_disk", "flush", "unmount " + stagingDir,
				"mount -t ext4 -o noatime,nodev " + dev + " /var/lib/kubelet",
			}
			if diff := cmp.Diff(want, r.steps) + cmp.Diff([]facts.MountedDisk{{Disk: disk, Device: dev, Formatted: true, Mounted: true}}, results) + cmp.Diff(dev, r.linkOf(disk)); diff != "" {
				t.Error(diff)
			}
			if strings.Contains(r.read(image), claimText) {
				t.Error("the claim is still on a disk that is in use")
			}
		})
	}
}

func TestANewDiskIsAsEmptyAsKubeadmWantsIt(t *testing.T) {
	r := newRig(t)
	r.attach("sdc", scsiPrefix+"2")
	r.must(os.MkdirAll(r.root.Host(stagingDir+"/lost+found"), 0o700)) // as mkfs.ext4 leaves it
	_, err := r.mountAll(kubeletDisk)
	r.must(err)
	if entries, err := os.ReadDir(r.root.Host(stagingDir)); err != nil || len(entries) > 0 {
		t.Errorf("the disk has %v, %v", entries, err)
	}
}

func TestWhatTheImageHadIsKept(t *testing.T) {
	r := newRig(t)
	r.attach("sdc", scsiPrefix+"2")
	r.write("/var/lib/kubelet/.hidden/provider", "binary")
	in := func(dir, name string) string { return r.root.Host(dir + "/" + name) }
	r.must(errors.Join(
		os.Chmod(in(kubeletDisk.MountPoint, ""), 0o750),
		os.Chmod(in(kubeletDisk.MountPoint, ".hidden/provider"), 0o711),
		os.Link(in(kubeletDisk.MountPoint, ".hidden/provider"), in(kubeletDisk.MountPoint, "hard")),
		os.Symlink("nowhere", in(kubeletDisk.MountPoint, "soft")),
	))
	_, err := r.mountAll(kubeletDisk)
	r.must(err)

	stat := func(dir, name string) os.FileInfo {
		info, err := os.Lstat(in(dir, name))
		r.must(err)
		return info
	}
	for _, name := range []string{"", ".hidden/provider", "hard", "soft"} {
		if got, want := stat(stagingDir, name).Mode(), stat(kubeletDisk.MountPoint, name).Mode(); got != want {
			t.Errorf("%q has mode %s, want %s", name, got, want)
		}
	}
	if !os.SameFile(stat(stagingDir, "hard"), stat(stagingDir, ".hidden/provider")) {
		t.Error("the hard link was broken")
	}
}

func TestAnExistingFilesystemIsMountedAsItIs(t *testing.T) {
	r := newRig(t)
	image := r.attach("sdc", scsiPrefix+"2")
	r.writeSuperblock(image, filesystem("xfs", "theirs"))
	r.poke(image, imageSize-claimFromEnd, claimText) // they reformatted a disk that we had begun with
	results, err := r.mountAll(kubeletDisk)
	want := []string{"mount -t xfs /dev/sdc /var/lib/kubelet"}
	if diff := cmp.Diff(want, r.steps) + cmp.Diff([]facts.MountedDisk{{Disk: kubeletDisk, Device: "/dev/sdc", Formatted: false, Mounted: true}}, results); err != nil || diff != "" {
		t.Error(err, diff)
	}

	r.steps = nil
	r.must(os.RemoveAll(r.root.Host("/run")))
	results, err = r.mountAll(kubeletDisk)
	if err != nil || r.steps != nil || results[0].Mounted || r.linkOf(kubeletDisk) != "/dev/sdc" {
		t.Errorf("once mounted: %v, %v, %v, link %q", results, err, r.steps, r.linkOf(kubeletDisk))
	}
}

func TestOneDoubtfulDiskLeavesAllUntouched(t *testing.T) {
	holds := func(text string) func(*rig, string) {
		return func(r *rig, image string) { r.writeSuperblock(image, text) }
	}
	byteAt := func(offset int64) func(*rig, string) {
		return func(r *rig, image string) { r.poke(image, offset, "x") }
	}
	has := func(file string) func(*rig, string) {
		return func(r *rig, _ string) { r.write("/sys/dev/block/"+number("sdc")+"/"+file, "") }
	}
	mounted := func(device, point string) func(*rig, string) {
		return func(r *rig, _ string) { r.setMounts(mountEntry{r.root.Host("/dev/" + device), point}) }
	}
	gives := func(tool, out string, err error) func(*rig, string) {
		return func(r *rig, image string) {
			r.tools = func(ctx context.Context, d time.Duration, program string, args ...string) ([]byte, error) {
				if program == tool && slices.Contains(args, image) {
					return []byte(out), err
				}
				return r.fakeTools(ctx, d, program, args...)
			}
		}
	}
	tests := []struct {
		setup func(r *rig, image string)
		code  fault.Code
		text  string
	}{
		{holds("PTTYPE=gpt\n"), fault.DiskNotBlank, "has a gpt partition table"},
		{holds(filesystem("ext4", provisionalLabel) + "PTTYPE=dos\n"), fault.DiskNotBlank, "has a dos partition table"},
		{holds("TYPE=crypto_LUKS\nUSAGE=crypto\n"), fault.DiskNotBlank, "holds crypto_LUKS"},
		{byteAt(0), fault.DiskNotBlank, "has data of an unknown kind"},
		{byteAt(edgeSize - 1), fault.DiskNotBlank, "has data of an unknown kind"},
		{byteAt(imageSize - 1), fault.DiskNotBlank, "has data of an unknown kind"},
		{has("sdc1/partition"), fault.DiskNotBlank, "has the partition sdc1"},
		{has("partition"), fault.DiskNotBlank, "is a partition"},
		{has("holders/dm-0"), fault.DiskNotBlank, "is part of dm-0"},
		{mounted("sdc", "/mnt"), fault.DiskNotBlank, "is in use at /mnt"},
		{gives("blkid", "", &command.ExitError{Status: blkidAmbivalent}), fault.DiskNotBlank, "conflicting signatures"},
		{gives("wipefs", "gpt\n", nil), fault.DiskNotBlank, "holds remains of gpt"},

		{gives("blkid", "", &command.ExitError{Status: blkidNothing, Stderr: "Input/output error"}), fault.DiskFailed, "Input/output error"},
		{gives("blkid", "", &command.ExitError{Status: 4}), fault.DiskFailed, "status 4"},
		{gives("blkid", "", command.ErrNotInstalled), fault.DiskFailed, "not installed"},
		{gives("blkid", "", nil), fault.DiskFailed, "did not say what"},
		{gives("wipefs", "", &command.ExitError{Status: 1}), fault.DiskFailed, "status 1"},
		{mounted("sdz", "/var/lib/kubelet"), fault.DiskFailed, "would hide"},
		{mounted("sdz", "/var/lib/kubelet/pods/a/volume"), fault.DiskFailed, "is mounted on /var/lib/kubelet/pods/a/volume"},
		{func(r *rig, image string) { r.must(os.Truncate(image, 4096)) }, fault.DiskFailed, "only 4096 bytes"},
		{func(r *rig, _ string) { r.must(os.RemoveAll(r.root.Host("/sys/dev/block/" + number("sdc")))) }, fault.DiskFailed, "/sys/dev/block/" + number("sdc")},
		{func(r *rig, image string) {
			r.writeSuperblock(image, filesystem("ext4", provisionalLabel))
			r.setMounts(mountEntry{image, kubeletDisk.MountPoint})
		}, fault.DiskFailed, "mounted it before it was filled"},
	}
	for _, tt := range tests {
		t.Run(tt.text, func(t *testing.T) {
			r := newRig(t)
			blank, doubtful := r.attach("sdb", scsiPrefix+"0"), r.attach("sdc", scsiPrefix+"2")
			tt.setup(r, doubtful)
			before := r.read(blank) + r.read(doubtful)
			_, err := r.mountAll(etcdDisk, kubeletDisk)
			wantFault(t, err, tt.code, tt.text)
			wantFault(t, err, tt.code, "LUN 2 (kubelet_disk) at /dev/sdc")
			if r.steps != nil || r.read(blank)+r.read(doubtful) != before {
				t.Errorf("a disk was changed: %q", r.steps)
			}
		})
	}
}

func TestPowerCutAtEveryStep(t *testing.T) {
	// The second cut strikes the run that recovers from the first.
	for first, finished := 0, false; !finished; first++ {
		for _, second := range []int{0, 1, 2, 5} {
			r := newRig(t)
			image := r.attach("sdc", scsiPrefix+"2")
			for i, cutAfter := range []int{first, second} {
				r.cutAfter = cutAfter
				_, err := r.mountAll(kubeletDisk)
				finished = finished || i == 0 && err == nil
				if err != nil && (!errors.Is(err, errPowerCut) || r.linkOf(kubeletDisk) != "") {
					t.Fatalf("cuts after %d and %d steps: %v, link %q", first, second, err, r.linkOf(kubeletDisk))
				}
				r.reboot()
			}
			_, err := r.mountAll(kubeletDisk)
			if err != nil || r.durable[image] != kubeletDisk.MountPoint || r.superblock(image) != filesystem("ext4", kubeletDisk.Label) ||
				strings.Contains(r.read(image), claimText) {
				t.Fatalf("cuts after %d and %d steps: %v; holds %q as %q", first, second, err, r.durable[image], r.superblock(image))
			}
		}
	}
}

func TestAKilledRunLeavesItsStagingMount(t *testing.T) {
	r := newRig(t)
	image := r.attach("sdc", scsiPrefix+"2")
	r.writeSuperblock(image, filesystem("ext4", provisionalLabel))
	r.setMounts(mountEntry{image, stagingDir})
	results, err := r.mountAll(kubeletDisk)
	if err != nil || !results[0].Formatted || r.steps[0] != "unmount "+stagingDir {
		t.Errorf("got %v, %v after %q", results, err, r.steps)
	}
}

func TestParentsAreMountedFirst(t *testing.T) {
	r := newRig(t)
	r.attach("sdb", scsiPrefix+"0")
	r.attach("sdc", scsiPrefix+"2")
	child := etcdDisk
	child.MountPoint = "/var/lib/kubelet/plugins"
	_, err := r.mountAll(child, kubeletDisk)
	if err != nil || r.mounts[0].point != kubeletDisk.MountPoint || r.mounts[1].point != child.MountPoint {
		t.Errorf("got %v, %v", r.mounts, err)
	}
	if _, err := r.mountAll(child, kubeletDisk); err != nil {
		t.Errorf("again: %v", err)
	}
}

func TestTwoLUNsOnOneDevice(t *testing.T) {
	r := newRig(t)
	r.attach("sdc", scsiPrefix+"0")
	r.attach("sdc", byLUNPrefix+"2")
	_, err := r.mountAll(etcdDisk, kubeletDisk)
	wantFault(t, err, fault.DiskFailed, "shares its device or its mount point with LUN 0 (etcd_disk)")
}

func TestDisksShareOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		time.AfterFunc(40*time.Second, func() { r.attach("sdb", scsiPrefix+"0") })
		start := time.Now()
		_, err := r.mountAll(etcdDisk, kubeletDisk)
		wantFault(t, err, fault.DiskMissing, "no disk at LUN 2 (kubelet_disk), as")
		if waited := time.Since(start); waited != findTimeout || r.steps != nil {
			t.Errorf("waited %s of the fake clock and did %q", waited, r.steps)
		}
	})
}

func TestDisksAreScannedAndFormattedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.attach("sdb", scsiPrefix+"0")
		r.attach("sdc", scsiPrefix+"2")
		slow := func(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
			if program == "blkid" || program == "mkfs.ext4" {
				time.Sleep(10 * time.Second)
			}
			return r.run(ctx, timeout, program, args...)
		}
		start := time.Now()
		_, err := host{root: r.root, run: slow, kernel: r}.mountAll(t.Context(), []desired.Disk{etcdDisk, kubeletDisk})
		if took := time.Since(start); err != nil || took != 20*time.Second || len(r.mounts) != 2 {
			t.Errorf("got %v and the mounts %v after %s of the fake clock", err, r.mounts, took)
		}
	})
}

func (r *rig) failMkfs(broken string) {
	r.tools = func(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
		if program == "mkfs.ext4" && slices.Contains(args, broken) {
			return nil, errors.New("input/output error")
		}
		return r.fakeTools(ctx, timeout, program, args...)
	}
}

func TestAFailedMkfsMountsNoLaterDisk(t *testing.T) {
	r := newRig(t)
	broken := r.attach("sdb", scsiPrefix+"0")
	r.attach("sdc", scsiPrefix+"2")
	r.failMkfs(broken)
	results, err := r.mountAll(etcdDisk, kubeletDisk)
	wantFault(t, err, fault.DiskFailed, "LUN 0 (etcd_disk) at /dev/sdb: input/output error")
	if results[0].Formatted || !results[1].Formatted || len(r.mounts) > 0 {
		t.Errorf("got %+v and the mounts %v", results, r.mounts)
	}

	r.tools = r.fakeTools
	if _, err := r.mountAll(etcdDisk, kubeletDisk); err != nil || len(r.mounts) != 2 {
		t.Errorf("the next run: %v, with the mounts %v", err, r.mounts)
	}
}

func TestAFailedMkfsStillMountsTheEarlierDisks(t *testing.T) {
	r := newRig(t)
	r.attach("sdb", scsiPrefix+"0")
	broken := r.attach("sdc", scsiPrefix+"2")
	r.failMkfs(broken)
	for _, first := range []string{"blank", "in use"} {
		results, err := r.mountAll(etcdDisk, kubeletDisk)
		wantFault(t, err, fault.DiskFailed, "at /dev/sdc: input/output error")
		if !results[0].Mounted || results[1].Mounted || len(r.mounts) != 1 {
			t.Errorf("the first disk is %s: got %+v and the mounts %v", first, results, r.mounts)
		}
		r.reboot()
	}
}

// slowDisk takes its time to write a copy out.
type slowDisk struct {
	*rig
	copyTime, flushTime time.Duration
}

func (s *slowDisk) run(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
	if program != "cp" {
		return s.rig.run(ctx, timeout, program, args...)
	}
	if time.Sleep(min(timeout, s.copyTime)); timeout < s.copyTime {
		return nil, errors.New("cp: killed")
	}
	return nil, nil
}

func (s *slowDisk) flush(string) error {
	pause := s.flushTime
	s.flushTime = 0
	time.Sleep(pause)
	return nil
}

func TestCopyAndFlushShareALongDeadline(t *testing.T) {
	for name, tt := range map[string]struct {
		copyTime, flushTime time.Duration
		fails               bool
	}{
		"a slow OS disk":   {180 * time.Second, 0, false},
		"a slow data disk": {10 * time.Second, 170 * time.Second, false},
		"both":             {110 * time.Second, 110 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				r.attach("sdc", scsiPrefix+"2")
				slow := &slowDisk{r, tt.copyTime, tt.flushTime}
				_, err := host{root: r.root, run: slow.run, kernel: slow}.mountAll(t.Context(), []desired.Disk{kubeletDisk})
				if tt.fails {
					wantFault(t, err, fault.DiskFailed, "copying the image's /var/lib/kubelet onto it: writing it out: not finished after 3m20s")
				} else if err != nil {
					t.Error(err)
				}
				time.Sleep(time.Hour) // an abandoned flush ends
			})
		})
	}
}

func TestADeadDiskIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dead := make(chan error)
		defer close(dead)
		err := bounded(t.Context(), "reading it", func() error { return <-dead })
		if err == nil || err.Error() != "reading it: not finished after 30s" {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzParseSignature(f *testing.F) {
	f.Add("DEVNAME=/dev/sdc\n" + filesystem("ext4", `a\ b`))
	f.Fuzz(func(t *testing.T, export string) {
		if s, err := parseSignature(export); err == nil && s.kind == "" && s.partitionTable == "" {
			t.Errorf("%q passes for a disk without a signature", export)
		}
	})
}
