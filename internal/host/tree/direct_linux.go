package tree

import "golang.org/x/sys/unix"

// linkFree reports, from one lookup instead of one for each element, that a path meets no symlink before
// it ends or leads nowhere. It says false when it cannot tell.
func linkFree(host string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, host, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return Absent(err)
	}
	_ = unix.Close(fd) // it was never opened for I/O
	return true
}
