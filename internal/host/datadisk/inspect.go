package datadisk

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
)

// The exit statuses of blkid that are answers.
const (
	blkidNothing    = 2
	blkidAmbivalent = 8
)

// signature is what a scan found. The zero value means that it looked and found nothing.
type signature struct {
	kind, usage, label, partitionTable string
	ambivalent                         bool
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
	use, err := h.kernelUse(d)
	if err != nil {
		return d.failed(err)
	}
	if use != "" {
		return d.notBlank(use)
	}
	found, err := h.scan(ctx, d)
	switch {
	case err != nil:
		return d.failed(fmt.Errorf("cannot tell what it holds: %w", err))
	case found.ambivalent:
		return d.notBlank("has several conflicting signatures")
	case found.partitionTable != "":
		return d.notBlank("has a " + found.partitionTable + " partition table")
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
	var obstacle *mountinfo.Mount
	for _, m := range mounts {
		ours := m.Number == d.number || m.Source == d.device // btrfs lists a number of its own
		switch {
		case m.Point == d.dir && ours:
			d.mounted = true
		case m.Point == d.dir, strings.HasPrefix(m.Point, d.dir+"/"):
			obstacle = &m
		case ours:
			elsewhere = m.Point
		}
	}
	// Pods outlive containerd and the kubelet, and so do their volumes: never copy or hide those.
	if !d.mounted && obstacle != nil {
		return "", fmt.Errorf("mounting it on %s would hide %s, which is mounted on %s", d.MountPoint, obstacle.Source, obstacle.Point)
	}
	return elsewhere, nil
}

// kernelUse says why the kernel does not see the disk as one unused whole, or returns "".
func (h host) kernelUse(d *disk) (string, error) {
	dir := "/sys/dev/block/" + d.number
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
	holders, err := h.root.ReadDir(dir + "/holders")
	if err != nil && !tree.Absent(err) {
		return "", err
	}
	if len(holders) > 0 {
		return "is part of " + holders[0].Name(), nil
	}
	return "", nil
}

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
		case "PTTYPE":
			s.partitionTable = value
		}
	}
	if s.kind == "" && s.partitionTable == "" {
		return signature{}, errors.New("blkid found something and did not say what")
	}
	return s, nil
}
