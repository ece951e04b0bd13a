package datadisk

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// arrayPath is only what mdadm is told. udev may have picked another name, so an array is found through its members.
const arrayPath = "/dev/md/" + desired.LocalName

// isLocalMember goes by the array's name, which blkid gives as the label, after the host's.
func (s signature) isLocalMember() bool {
	return s.kind == "linux_raid_member" && s.label[strings.LastIndex(s.label, ":")+1:] == desired.LocalName
}

// assemble returns the array of which all disks are members. It is nil if they no longer make one.
func (h host) assemble(ctx context.Context, disks []*disk) (*disk, error) {
	array, err := h.runningArray(ctx, disks)
	if array == nil && err == nil {
		if err := h.stopArrays(ctx, disks); err != nil {
			return nil, err
		}
		err = h.mdadm(ctx, disks, "--assemble", arrayPath)
		if _, refused := errors.AsType[*command.ExitError](err); refused || err == nil {
			array, err = h.runningArray(ctx, disks) // mdadm also fails when udev was quicker
		}
	}
	if array == nil || err != nil {
		return nil, err
	}

	// A new array shows what its disks held before, and that may begin like a finished filesystem. Only one with
	// the array's own UUID was made on it.
	switch found, err := h.examine(ctx, array); {
	case err != nil:
		return nil, err
	case found.kind != "" && !found.isLocalFilesystem():
		return nil, array.notBlank("holds someone else's " + found.kind)
	case found.label == desired.LocalName && found.uuid == array.uuid:
		array.existing = found.kind
	}
	return array, nil
}

// create stripes blank disks. mdadm writes one superblock to each, so a power cut leaves each blank or ours.
func (h host) create(ctx context.Context, disks []*disk) (*disk, error) {
	err := h.mdadm(ctx, disks, "--create", arrayPath, "--run", "--level=0", "--metadata=1.2",
		"--name="+desired.LocalName, "--homehost=any", "--raid-devices="+strconv.Itoa(len(disks)))
	if err != nil {
		return nil, err
	}
	array, err := h.runningArray(ctx, disks)
	if array == nil && err == nil {
		err = fault.New(fault.DiskFailed, "mdadm has striped the local disks, but their array does not run")
	}
	return array, err
}

func (h host) mdadm(ctx context.Context, disks []*disk, args ...string) error {
	for _, d := range disks {
		args = append(args, h.root.Host(d.device))
	}
	if _, err := h.run(ctx, workTimeout, "mdadm", args...); err != nil {
		return fault.New(fault.DiskFailed, "the local disks' array: %w", err)
	}
	return nil
}

// arraysOn returns the arrays, running or not, that hold any of the disks. It refuses one that also holds another disk.
func (h host) arraysOn(disks []*disk) ([]*disk, error) {
	var names []string
	for _, d := range disks {
		holders, err := h.related(d, "holders")
		if err != nil {
			return nil, d.failed(err)
		}
		names = append(names, holders...)
	}
	var arrays []*disk
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		array, err := h.localDevice("the local disks' array", "/dev/"+name)
		if err == nil {
			array.members, err = h.related(array, "slaves")
		}
		if err != nil {
			return nil, array.failed(err)
		}
		for _, member := range array.members {
			if !slices.ContainsFunc(disks, func(d *disk) bool { return path.Base(d.device) == member }) {
				return nil, array.notBlank("includes " + member + ", which is not a local disk")
			}
		}
		arrays = append(arrays, array)
	}
	return arrays, nil
}

// runningArray returns the array that runs on exactly these disks, or nil.
func (h host) runningArray(ctx context.Context, disks []*disk) (*disk, error) {
	arrays, err := h.arraysOn(disks)
	if err != nil || len(arrays) != 1 || len(arrays[0].members) != len(disks) {
		return nil, err
	}
	array := arrays[0]
	state, err := h.root.ReadFile(array.sysfs() + "/md/array_state")
	if err != nil {
		return nil, array.failed(err)
	}
	if slices.Contains([]string{"inactive", "clear"}, strings.TrimSpace(string(state))) {
		return nil, nil
	}
	member, err := h.scan(ctx, disks[0])
	if err == nil && member.uuid == "" {
		err = errors.New("blkid found none")
	}
	if err != nil {
		return nil, array.failed(fmt.Errorf("reading its UUID: %w", err))
	}
	array.uuid = member.uuid
	return array, nil
}

// stopArrays frees the disks. udev leaves an array that lacks a member inactive, with the others in it.
func (h host) stopArrays(ctx context.Context, disks []*disk) error {
	arrays, err := h.arraysOn(disks)
	if len(arrays) == 0 {
		return err
	}
	return h.mdadm(ctx, arrays, "--stop")
}
