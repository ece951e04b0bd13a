// Package gather reads the facts of the running machine, or of a directory that stands for one.
package gather

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/localdisk"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Stated holds the facts given on the command line. They are not read from the machine at all.
type Stated struct {
	CPUs                int
	MemoryBytes         int64
	Kubelet, Containerd *facts.Version
}

// Options steer Machine.
type Options struct {
	Stated Stated
	// AddressWait is how long the default route may take to appear. After that the address stays unknown.
	AddressWait time.Duration
}

// machine is a tree with the means that only a running node has, so that tests can play one.
type machine struct {
	root      tree.Root
	live      bool
	run       command.Runner
	addresses addressLister
}

// Machine gathers everything but Azure, Files and Existing. Below a root other than the machine's own,
// nothing is ever executed.
//
// With an error, the facts that could be read are still returned, so that a broken node can be diagnosed.
func Machine(ctx context.Context, root tree.Root, opts Options) (facts.Facts, error) {
	return machine{root: root, live: root.Live(), run: command.Run, addresses: interfaceAddresses}.gather(ctx, opts)
}

// Offline returns the facts for a command that looks at no machine.
func Offline(s Stated) facts.Facts {
	return facts.Facts{
		Offline:     true,
		CPUs:        s.CPUs,
		MemoryBytes: s.MemoryBytes,
		Kubelet:     kubelet.undetected(s.Kubelet),
		Containerd:  containerd.undetected(s.Containerd),
	}
}

func (m machine) gather(ctx context.Context, opts Options) (facts.Facts, error) {
	f := facts.Facts{Live: m.live, OS: osName(m.root), Joined: m.root.Exists(facts.KubeletKubeconfig)}
	capacityErr := readCapacity(ctx, m.root, opts.Stated, &f)
	var kubeletErr, containerdErr, liveErr error
	f.Kubelet, kubeletErr = m.detect(ctx, kubelet, opts.Stated.Kubelet)
	f.Containerd, containerdErr = m.detect(ctx, containerd, opts.Stated.Containerd)
	if m.live {
		liveErr = m.readLive(ctx, opts.AddressWait, &f)
	}
	err := cmp.Or(capacityErr, kubeletErr, containerdErr, liveErr)
	switch {
	case err == nil:
		return f, nil
	case ctx.Err() != nil:
		return f, fault.FromContext(ctx, "reading the machine's facts")
	}
	return f, &fault.Error{Code: fault.FactsUnknown, Err: err}
}

// readLive reads what only a running node has.
func (m machine) readLive(ctx context.Context, addressWait time.Duration, f *facts.Facts) error {
	f.StorageBytes = storageBytes(ctx, m.root)
	f.MountsFrozen = !Started(m.root, desired.Containerd).IsZero() || !Started(m.root, desired.Kubelet).IsZero()

	mounts, err := mountinfo.Read(m.root)
	if err != nil {
		return err
	}
	for _, mount := range mounts {
		f.MountPoints = append(f.MountPoints, mount.Point)
	}
	slices.Sort(f.MountPoints)
	f.MountPoints = slices.Compact(f.MountPoints)

	if f.LocalDisks, err = localdisk.Read(m.root, mounts); err != nil {
		return err
	}

	f.Address, err = m.awaitAddress(ctx, addressWait)
	return err
}

// Started returns when a unit was started, or zero. It needs no D-Bus connection: systemd keeps this link from a
// unit's start until it is inactive or failed.
func Started(root tree.Root, unit string) time.Time {
	info, err := os.Lstat(root.Host("/run/systemd/units/invocation:" + unit))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func osName(root tree.Root) string {
	data, err := root.ReadFile("/etc/os-release")
	if err != nil {
		data, _ = root.ReadFile("/usr/lib/os-release")
	}
	vars := envfile.Parse(data)
	if pretty, _ := envfile.Lookup(vars, "PRETTY_NAME"); pretty != "" {
		return pretty
	}
	id, _ := envfile.Lookup(vars, "ID")
	version, _ := envfile.Lookup(vars, "VERSION_ID")
	return strings.TrimSpace(id + " " + version)
}
