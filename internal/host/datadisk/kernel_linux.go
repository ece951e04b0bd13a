package datadisk

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The label ioctls, as numbered on amd64 and arm64. xfs has them, and ext4 since Linux 5.17.
const (
	fsIocGetLabel = 0x81009431
	fsIocSetLabel = 0x41009432
)

type labelBuffer [256]byte

type realKernel struct{}

func (realKernel) deviceNumber(device string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(device, &stat); err != nil {
		return "", err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFBLK {
		return "", unix.ENOTBLK
	}
	return fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)), nil
}

func (realKernel) flush(dir string) error { return withDir(dir, unix.Syncfs) }

func (realKernel) label(dir string) (string, error) {
	var buffer labelBuffer
	err := buffer.ioctl(dir, fsIocGetLabel)
	return unix.ByteSliceToString(buffer[:]), err
}

func (realKernel) setLabel(dir, label string) error {
	var buffer labelBuffer
	copy(buffer[:], label)
	return buffer.ioctl(dir, fsIocSetLabel)
}

func (b *labelBuffer) ioctl(dir string, request uintptr) error {
	return withDir(dir, func(fd int) error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(b))); errno != 0 {
			return errno
		}
		return nil
	})
}

func (realKernel) unmount(dir string) error { return unix.Unmount(dir, 0) }

func withDir(dir string, use func(fd int) error) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(use(int(f.Fd())), f.Close())
}
