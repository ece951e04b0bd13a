package datadisk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The exit statuses of blkid that are answers.
const (
	blkidNothing    = 2
	blkidAmbivalent = 8
)

// signature is what a scan found. The zero value means that it looked and found nothing.
type signature struct {
	kind, usage, label, uuid, partitionTable string
	ambivalent                               bool
}

// inspect decides what to do with a disk, and writes nothing.
func (h host) inspect(ctx context.Context, d *disk, mounts []mountinfo.Mount) error {
	elsewhere, err := d.checkMounts(mounts)
	if err != nil {
		return d.failed(err)
	}
	if d.mounted {
		// Whatever was put on such a disk would be lost at the next boot. Other filesystems may have no label to read.
		if label, _ := h.kernel.label(h.root.Host(d.dir)); label == provisionalLabel {
			return d.failed(errors.New("someone mounted it before it was filled; unmount it and it is started afresh"))
		}
		return nil
	}
	found, err := h.examine(ctx, d)
	switch {
	case err != nil:
		return err
	case found.kind != "" && found.usage != "filesystem":
		return d.notBlank("holds " + found.kind)
	case found.kind != "" && found.label != provisionalLabel:
		d.existing = found.kind
		return nil
	case elsewhere != "":
		return d.notBlank("is in use at " + elsewhere)
	}

	if _, ok := mkfsOptions(d.Filesystem); !ok {
		return d.failed(fmt.Errorf("cannot make a filesystem of type %q", d.Filesystem))
	}
	if found.label == provisionalLabel {
		return nil
	}
	return h.requireBlank(ctx, d)
}

// examine returns a disk's one signature, if it has any. It refuses a disk that is partitioned, or that is part
// of any device but the local disks' array.
func (h host) examine(ctx context.Context, d *disk) (signature, error) {
	use, err := h.partitioned(d)
	if err != nil {
		return signature{}, d.failed(err)
	}
	if use != "" {
		return signature{}, d.notBlank(use)
	}
	holders, err := h.related(d, "holders")
	if err != nil {
		return signature{}, d.failed(err)
	}
	found, err := h.scan(ctx, d)
	switch {
	case len(holders) > 0 && !found.isLocalMember():
		return found, d.notBlank("is part of " + holders[0])
	case err != nil:
		return found, d.failed(fmt.Errorf("cannot tell what it holds: %w", err))
	case found.ambivalent:
		return found, d.notBlank("has several conflicting signatures")
	case found.partitionTable != "":
		return found, d.notBlank("has a " + found.partitionTable + " partition table")
	}
	return found, nil
}

// requireBlank is for a disk without a signature.
func (h host) requireBlank(ctx context.Context, d *disk) error {
	switch err := bounded(ctx, "reading it", func() error { return checkBlank(h.root.Host(d.device)) }); {
	case errors.Is(err, errUnknownData):
		return d.notBlank("has " + errUnknownData.Error())
	case err != nil:
		return d.failed(err)
	}
	return nil
}

// checkMounts sets d.mounted, and returns another place where the disk is mounted, if there is one.
func (d *disk) checkMounts(mounts []mountinfo.Mount) (elsewhere string, err error) {
	for _, m := range mounts {
		switch ours := m.Number == d.number || m.Source == d.device; { // btrfs lists a number of its own
		case ours && m.Point == d.dir:
			d.mounted = true
		case ours:
			elsewhere = m.Point
		}
	}
	if !d.mounted {
		err = checkNothingHidden(d.dir, mounts)
	}
	return elsewhere, err
}

// checkNothingHidden refuses a mount point with a mount at or below it. Pods outlive containerd and the kubelet,
// and so do their volumes: never copy or hide those.
func checkNothingHidden(dir string, mounts []mountinfo.Mount) error {
	for _, m := range slices.Backward(mounts) {
		if paths.Within(m.Point, dir) {
			return fmt.Errorf("mounting it on %s would hide %s, which is mounted on %s", dir, m.Source, m.Point)
		}
	}
	return nil
}

// partitioned says why the kernel does not see the disk as one whole, or returns "".
func (h host) partitioned(d *disk) (string, error) {
	dir := d.sysfs()
	entries, err := h.root.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if e.Name() == "partition" {
			return "is a partition", nil
		}
		if e.IsDir() && h.root.Exists(dir+"/"+e.Name()+"/partition") {
			return "has the partition " + e.Name(), nil
		}
	}
	return "", nil
}

// related names the devices that are built on d ("holders"), or that it is built on ("slaves").
func (h host) related(d *disk, relation string) ([]string, error) {
	entries, err := h.root.ReadDir(d.sysfs() + "/" + relation)
	if err != nil && !tree.Absent(err) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, nil
}

func (d *disk) sysfs() string { return "/sys/dev/block/" + d.number }

// scan reads the disk itself, not blkid's cache or udev's database.
func (h host) scan(ctx context.Context, d *disk) (signature, error) {
	out, err := h.run(ctx, scanTimeout, "blkid", "-p", "-o", "export", h.root.Host(d.device))
	if exit, ok := errors.AsType[*command.ExitError](err); ok {
		switch {
		case exit.Status == blkidAmbivalent:
			return signature{ambivalent: true}, nil
		case exit.Status == blkidNothing && exit.Stderr == "" && len(out) == 0:
			return h.confirmNothing(ctx, d)
		}
	}
	if err != nil {
		return signature{}, err
	}
	return parseSignature(string(out))
}

// confirmNothing asks wipefs, because blkid's "nothing" is also its answer for a device that it could not read.
// wipefs reports that as a failure, and lists damaged signatures too.
func (h host) confirmNothing(ctx context.Context, d *disk) (signature, error) {
	out, err := h.run(ctx, scanTimeout, "wipefs", "--no-act", "--noheadings", "--output", "TYPE", h.root.Host(d.device))
	if kinds := strings.Fields(string(out)); len(kinds) > 0 {
		return signature{kind: "remains of " + kinds[0]}, err
	}
	return signature{}, err
}

func parseSignature(export string) (signature, error) {
	var s signature
	for line := range strings.Lines(export) {
		switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); name {
		case "TYPE":
			s.kind = value
		case "USAGE":
			s.usage = value
		case "LABEL":
			s.label = value
		case "UUID":
			s.uuid = value
		case "PTTYPE":
			s.partitionTable = value
		}
	}
	if s.kind == "" && s.partitionTable == "" {
		return signature{}, errors.New("blkid found something and did not say what")
	}
	return s, nil
}
