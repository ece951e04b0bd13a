package datadisk

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// fsIocSetLabel is FS_IOC_SETFSLABEL on amd64 and arm64. xfs has it, and ext4 since Linux 5.17.
	fsIocSetLabel = 0x41009432
	labelBuffer   = 256
)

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

func (realKernel) setLabel(dir, label string) error {
	var buffer [labelBuffer]byte
	copy(buffer[:], label)
	return withDir(dir, func(fd int) error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), fsIocSetLabel, uintptr(unsafe.Pointer(&buffer))); errno != 0 {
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
