//go:build conformance

package datadisk

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// realRig has the real blkid, wipefs and mkfs, and one sparse disk at LUN 2. A missing tool is a failure only in CI.
func realRig(t *testing.T, filesystem string) (r *rig, image string) {
	if _, err := command.Run(t.Context(), time.Minute, "mkfs."+filesystem, "-V"); errors.Is(err, command.ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	r = newRig(t)
	r.tools = command.Run
	r.relabel = func(device, label string) (err error) {
		if filesystem == "xfs" {
			_, err = command.Run(t.Context(), time.Minute, "xfs_admin", "-f", "-L", label, device)
		} else {
			_, err = command.Run(t.Context(), time.Minute, "e2label", device, label)
		}
		return err
	}
	image = r.attach("sdc", scsiPrefix+"2")
	r.must(os.Truncate(image, 1<<30))
	return r, image
}

func (r *rig) tool(program string, args ...string) string {
	r.t.Helper()
	out, err := command.Run(r.t.Context(), time.Minute, program, args...)
	r.must(err)
	return strings.TrimSpace(string(out))
}

func TestRealFormat(t *testing.T) {
	for filesystem, fsck := range map[string][]string{"ext4": {"e2fsck", "-fn"}, "xfs": {"xfs_repair", "-fn"}} {
		for _, history := range []string{"blank", "cut during mkfs", "cut during the copy"} {
			t.Run(filesystem+"/"+history, func(t *testing.T) {
				r, image := realRig(t, filesystem)
				disk := kubeletDisk
				disk.Filesystem = filesystem

				switch history {
				case "cut during mkfs":
					r.tools = func(ctx context.Context, d time.Duration, program string, args ...string) ([]byte, error) {
						out, err := command.Run(ctx, d, program, args...)
						if !strings.HasPrefix(program, "mkfs") || err != nil {
							return out, err
						}
						r.poke(image, 0, string(make([]byte, 2048))) // all but the superblock reached the disk
						return nil, errPowerCut
					}
				case "cut during the copy":
					r.cutAfter = 3
				}
				if history != "blank" {
					if _, err := r.mountAll(disk); !errors.Is(err, errPowerCut) {
						t.Fatalf("got %v", err)
					}
					r.reboot()
					r.tools = command.Run
				}

				for _, wantFormatted := range []bool{true, false} {
					results, err := r.mountAll(disk)
					if err != nil || results[0].Formatted != wantFormatted {
						t.Fatalf("got %+v, %v", results, err)
					}
					r.reboot()
				}
				if label := r.tool("blkid", "-p", "-o", "value", "-s", "LABEL", image); label != disk.Label {
					t.Errorf("the label is %q", label)
				}
				r.tool(fsck[0], fsck[1], image)

				// From now on the disk holds data, which a damaged superblock must not cost.
				r.poke(image, 0, string(make([]byte, 2048)))
				_, err := r.mountAll(disk)
				wantFault(t, err, fault.DiskNotBlank, "data of an unknown kind")
			})
		}
	}
}

func TestRealSignaturesAreLeftAlone(t *testing.T) {
	for want, setup := range map[string]func(r *rig, image string){
		"has a dos partition table": func(r *rig, image string) {
			r.poke(image, 446, "\x00\x20\x21\x00\x83\x8a\x08\x82\x00\x08\x00\x00\x00\x00\x01\x00")
			r.poke(image, 510, "\x55\xaa")
		},
		"holds swap": func(r *rig, image string) { r.tool("mkswap", image) },
		"holds jbd":  func(r *rig, image string) { r.tool("mkfs.ext4", "-q", "-O", "journal_dev", image, "16M") },
	} {
		t.Run(want, func(t *testing.T) {
			r, image := realRig(t, "ext4")
			setup(r, image)
			_, err := r.mountAll(kubeletDisk)
			wantFault(t, err, fault.DiskNotBlank, want)
		})
	}
}

func TestRealScanFailureIsNotBlank(t *testing.T) {
	r, _ := realRig(t, "ext4")
	if found, err := (host{root: r.root, run: command.Run}).scan(t.Context(), &disk{device: "/dev/gone"}); err == nil {
		t.Errorf("a device that cannot be opened gave %+v", found)
	}
}
