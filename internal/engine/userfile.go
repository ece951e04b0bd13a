package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// WritePrivate atomically writes a file for its owner alone, at a path on this machine that a user chose.
func WritePrivate(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return fault.FromOS(err)
	}
	return disk{flush: fsync}.replace(name, content, true)
}

// WritePublic atomically replaces a file that anyone may read, at a path on this machine that a user chose.
// Writers take no lock, so each has a temporary name of its own.
func WritePublic(name string, content []byte) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.PathConflict, "%s is not a regular file", name)
	}
	dir := filepath.Dir(name)
	if err := makePublicDir(dir); err != nil {
		return fault.FromOS(err)
	}
	f, err := os.CreateTemp(dir, tempName(filepath.Base(name))+"-*")
	if err != nil {
		return fault.FromOS(tree.Relabel(err, name))
	}
	if err = fill(f, content, 0o644); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error says more
	}
	return fault.FromOS(tree.Relabel(err, name))
}

// makePublicDir is MkdirAll whatever the umask.
func makePublicDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := makePublicDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// WriteNew creates a file for its owner alone, at a path on this machine that a user chose. It refuses a
// path at which anything stands, even a link, and leaves nothing behind when it fails.
func WriteNew(name string, content []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.PathConflict, "%s exists already", name)
	}
	if err != nil {
		return fault.FromOS(err)
	}
	if err = fill(f, content, 0o600); err != nil {
		_ = os.Remove(name) // the first error says more
	}
	return fault.FromOS(err)
}

// fill writes, syncs and closes f.
func fill(f *os.File, content []byte, mode fs.FileMode) error {
	_, err := f.Write(content)
	if err == nil {
		err = f.Chmod(mode)
	}
	if err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}
