package datadisk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
)

// claimText marks a disk while mkfs runs on it. mkfs writes the superblock last, so a power cut leaves data without
// a signature, which only this claim tells from someone else's data.
const claimText = "nodeagent found this disk blank and is making a filesystem on it; claim format 1\n"

const (
	// edgeSize is how much of each end must be zero. It spans every partition table's and volume manager's header.
	edgeSize = 1 << 20
	// claimFromEnd lies within that edge, before the last 128 KiB that mkfs clears, and far behind its metadata.
	claimFromEnd = 512 << 10
)

var errUnknownData = errors.New("data of an unknown kind")

// rawDisk is an open device.
type rawDisk struct {
	*os.File
	size int64
}

// withDisk opens a device exclusively, which fails while it is mounted in any namespace or otherwise in use.
func withDisk(device string, flag int, use func(rawDisk) error) error {
	f, err := os.OpenFile(device, flag|os.O_EXCL, 0)
	if err != nil {
		return err
	}
	size, err := f.Seek(0, io.SeekEnd)
	switch {
	case err != nil:
	case size < 2*edgeSize:
		err = fmt.Errorf("its size is only %d bytes", size)
	default:
		err = use(rawDisk{f, size})
	}
	return errors.Join(err, f.Close())
}

func (r rawDisk) claimed() (bool, error) {
	text := make([]byte, len(claimText))
	_, err := r.ReadAt(text, r.size-claimFromEnd)
	return string(text) == claimText, err
}

func (r rawDisk) writeClaim(text []byte) error {
	if _, err := r.WriteAt(text, r.size-claimFromEnd); err != nil {
		return err
	}
	return r.Sync()
}

// checkBlank returns nil if a disk without a signature has zeroes at both ends, or our claim. It reads the ends in
// either case, since blkid and wipefs take a block that they cannot read for one without a signature.
func checkBlank(device string) error {
	return withDisk(device, os.O_RDONLY, func(r rawDisk) error {
		edges := make([]byte, 2*edgeSize)
		_, startErr := r.ReadAt(edges[:edgeSize], 0)
		_, endErr := r.ReadAt(edges[edgeSize:], r.size-edgeSize)
		claimed, claimErr := r.claimed()
		if err := cmp.Or(startErr, endErr, claimErr); claimed || err != nil {
			return err
		}
		if bytes.Count(edges, []byte{0}) != len(edges) {
			return errUnknownData
		}
		return nil
	})
}

func claim(device string) error {
	return withDisk(device, os.O_RDWR, func(r rawDisk) error { return r.writeClaim([]byte(claimText)) })
}

// unclaim must precede any real use of the disk: with the claim, a damaged superblock would get it formatted.
func unclaim(device string) error {
	return withDisk(device, os.O_RDWR, func(r rawDisk) error {
		// The new superblock has to be durable before the claim goes.
		if err := r.Sync(); err != nil {
			return err
		}
		if claimed, err := r.claimed(); !claimed || err != nil {
			return err // mkfs used the block, and it is the filesystem's now
		}
		return r.writeClaim(make([]byte, len(claimText)))
	})
}

// erase makes a disk of ours blank again. The claim covers the time in which it has neither a signature nor zeroes.
// The device stays open throughout, because udev would hand a member back to its array once it is closed.
func erase(device string) error {
	return withDisk(device, os.O_RDWR, func(r rawDisk) error {
		if err := r.writeClaim([]byte(claimText)); err != nil {
			return err
		}
		edge := make([]byte, edgeSize)
		_, startErr := r.WriteAt(edge, 0)
		copy(edge[edgeSize-claimFromEnd:], claimText)
		_, endErr := r.WriteAt(edge, r.size-edgeSize)
		if err := cmp.Or(startErr, endErr, r.Sync()); err != nil {
			return err
		}
		return r.writeClaim(make([]byte, len(claimText)))
	})
}
