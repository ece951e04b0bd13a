// Package tree reads a node's files below a root directory. Paths are the node's own, such as /etc/hosts,
// and symlinks resolve as in a chroot, so that no path leads outside the root.
package tree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// MaxFileSize bounds every read, so that a wrong path cannot exhaust memory.
const MaxFileSize = 64 << 20

var errNotRegular = fault.New(fault.PathConflict, "not a regular file")

// Root is the directory that stands for /.
type Root struct{ dir string }

// New returns the tree below dir, an absolute path. "" and "/" mean the running machine.
func New(dir string) Root { return Root{dir: strings.TrimSuffix(path.Clean(cmp.Or(dir, "/")), "/")} }

// Live reports whether the root is the running machine's.
func (r Root) Live() bool { return r.dir == "" }

// Host returns where a resolved path lies on this machine.
func (r Root) Host(resolved string) string { return r.dir + resolved }

// Resolve follows every symlink in name. Elements that do not exist are kept as they are.
func (r Root) Resolve(name string) (string, error) {
	// os.Root will not do: it refuses absolute links, of which Flatcar's /etc is full.
	host, err := securejoin.SecureJoin(r.Host("/"), name)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return "", &fs.PathError{Op: "open", Path: name, Err: e.Err}
	} else if err != nil {
		return "", err
	}
	return cmp.Or(strings.TrimPrefix(host, r.dir), "/"), nil
}

// locate returns the host path of name with symlinks followed. On the machine itself the kernel does that.
func (r Root) locate(name string) (string, error) {
	if r.Live() {
		return name, nil
	}
	resolved, err := r.Resolve(name)
	return r.Host(resolved), err
}

// Stat follows symlinks.
func (r Root) Stat(name string) (fs.FileInfo, error) {
	host, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(host)
	return info, Relabel(err, name)
}

// Exists reports whether name leads to anything.
func (r Root) Exists(name string) bool {
	_, err := r.Stat(name)
	return err == nil
}

// ReadFile follows symlinks. It refuses anything but a regular file, since a pipe could block for ever.
func (r Root) ReadFile(name string) ([]byte, error) {
	host, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	data, err := ReadRegular(host)
	return data, Relabel(err, name)
}

// ReadRegular reads a regular file of at most MaxFileSize at a host path.
func ReadRegular(host string) ([]byte, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := os.OpenFile(host, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENXIO) { // a socket, or a device that is not there
		return nil, &fs.PathError{Op: "read", Path: host, Err: errNotRegular}
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, &fs.PathError{Op: "read", Path: host, Err: syscall.EISDIR}
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "read", Path: host, Err: errNotRegular}
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, &fs.PathError{Op: "read", Path: host, Err: fault.New(fault.PathConflict, "larger than %d MiB", MaxFileSize>>20)}
	}
	return data, err
}

// ReadDir lists a directory, sorted by name.
func (r Root) ReadDir(name string) ([]fs.DirEntry, error) {
	host, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(host)
	return entries, Relabel(err, name)
}

// Glob returns the sorted paths that match a pattern whose last element alone may have wildcards.
// As in a shell, hidden files do not match. A missing directory has no matches.
func (r Root) Glob(pattern string) ([]string, error) {
	dir, base := path.Split(pattern)
	entries, err := r.ReadDir(dir)
	if Absent(err) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		if ok, _ := path.Match(base, e.Name()); ok && !strings.HasPrefix(e.Name(), ".") {
			names = append(names, dir+e.Name())
		}
	}
	return names, err
}

// Walk returns all that is not a directory below dir, hidden files included. It follows no link below dir,
// and passes over a directory that it cannot list.
func (r Root) Walk(dir string) []string {
	var names []string
	entries, _ := r.ReadDir(dir)
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.IsDir() {
			names = append(names, r.Walk(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// Absent reports whether err says that nothing is at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Relabel makes a path error name the node's path instead of the host's.
func Relabel(err error, name string) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: e.Op, Path: name, Err: e.Err}
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: e.Op, Path: name, Err: e.Err}
	}
	return err
}
