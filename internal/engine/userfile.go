package engine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// These writers take a path on this machine that a user chose. They leave nothing behind when they fail.

// WritePrivate atomically replaces a file for its owner alone, in a directory that exists.
func WritePrivate(name string, content []byte) error { return replaceUserFile(name, content, 0o600) }

// WritePublic atomically replaces a file that anyone may read.
func WritePublic(name string, content []byte) error {
	if err := makePublicDir(filepath.Dir(name)); err != nil {
		return fault.FromOS(err)
	}
	return replaceUserFile(name, content, 0o644)
}

// replaceUserFile takes no lock, so each writer has a temporary name of its own.
func replaceUserFile(name string, content []byte, mode fs.FileMode) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.PathConflict, "%s is not a regular file", name)
	}
	f, err := os.CreateTemp(filepath.Dir(name), tempName(filepath.Base(name))+"-*")
	if err == nil {
		err = fill(f, content, mode, name)
	}
	return fault.FromOS(tree.Relabel(err, name))
}

// MakePrivateDir makes a directory for its owner alone, unless it exists.
func MakePrivateDir(dir string) error { return fault.FromOS(os.MkdirAll(dir, 0o700)) }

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

// WriteNew creates a file for its owner alone. It refuses a path at which anything stands, even a link.
func WriteNew(name string, content []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.PathConflict, "%s exists already", name)
	}
	if err == nil {
		err = fill(f, content, 0o600, name)
	}
	return fault.FromOS(err)
}

// fill writes, syncs and closes a new file, and moves it to name unless it is there. After an error it removes the file.
func fill(f *os.File, content []byte, mode fs.FileMode, name string) error {
	_, err := f.Write(content)
	if err = cmp.Or(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error says more
	}
	return err
}
