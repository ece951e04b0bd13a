package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// disk holds every primitive that writes to the filesystem. Paths have no symlink before the last element.
type disk struct {
	root tree.Root
	// privileged is false for an ordinary user under --root, who can neither set owners nor be held to them.
	privileged bool
	// boots is false for a directory tree.
	boots bool
	// intercept lets tests fail any operation before it happens.
	intercept func(op, path string) error
	flush     func(host string) error
	// maxSyncs bounds the threads that wait for the disk at once.
	maxSyncs int
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// tempName is beside the target, since a rename cannot cross filesystems. Its leading dot and its ending
// keep every program that reads a drop-in directory from picking it up.
func tempName(name string) string {
	dir, base := path.Split(name)
	return dir + "." + base + ".nodeagent-tmp"
}

func (d disk) do(op, name string, f func(host string) error) error {
	var err error
	if d.intercept != nil {
		err = d.intercept(op, name)
	}
	if err == nil {
		err = f(d.root.Host(name))
	}
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fault.FromOS(&fs.PathError{Op: "cannot " + op, Path: name, Err: err})
}

// read returns what stands at name, without following a link there.
func (d disk) read(name string, withContent bool) (state.Entry, error) {
	host := d.root.Host(name)
	info, err := os.Lstat(host)
	if tree.Absent(err) {
		return state.Entry{}, nil
	}
	if err != nil {
		return state.Entry{}, fault.FromOS(tree.Relabel(err, name))
	}
	e := state.Entry{Kind: state.Special, Mode: info.Mode() & modeBits}
	if st, ok := info.Sys().(*syscall.Stat_t); ok && d.privileged {
		e.UID, e.GID = int(st.Uid), int(st.Gid)
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		e.Kind = state.Dir
	case fs.ModeSymlink:
		var target string
		target, err = os.Readlink(host)
		e = link(target)
	case 0:
		e.Kind = state.File
		if withContent && info.Size() > 0 {
			e.Content, err = tree.ReadRegular(host)
		}
	}
	return e, fault.FromOS(tree.Relabel(err, name))
}

func link(target string) state.Entry { return state.Entry{Kind: state.Link, Content: []byte(target)} }

// stage writes a file or link under name's temporary name. A file is private until it has its content and its owner.
func (d disk) stage(name string, e state.Entry) error {
	// An old one is never reused: someone may hold it open, or it may be a link.
	if err := d.removeTemp(name); err != nil {
		return err
	}
	if e.Kind == state.Link {
		return d.do("link", name, func(host string) error { return os.Symlink(string(e.Content), tempName(host)) })
	}
	var f *os.File
	if err := d.do("create", name, func(host string) (err error) {
		f, err = os.OpenFile(tempName(host), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // the sync that follows reports a failed write
	return d.do("write", name, func(string) error {
		_, err := f.Write(e.Content)
		if err == nil && d.privileged {
			err = f.Chown(e.UID, e.GID)
		}
		if err == nil {
			err = f.Chmod(e.Mode)
		}
		return err
	})
}

func (d disk) rename(from, to string) error {
	return d.do("replace", to, func(host string) error { return syscall.Rename(d.root.Host(from), host) })
}

// remove takes away a file, a link or an empty directory.
func (d disk) remove(name string) error { return d.do("remove", name, os.Remove) }

func (d disk) mkdir(name string, e state.Entry) error {
	if err := d.do("make directory", name, func(host string) error { return os.Mkdir(host, e.Mode) }); err != nil {
		return err
	}
	return d.chmod(name, e) // whatever the umask
}

func (d disk) chmod(name string, e state.Entry) error {
	return d.do("set the mode of", name, func(host string) error {
		if d.privileged {
			if err := os.Lchown(host, e.UID, e.GID); err != nil {
				return err
			}
		}
		return os.Chmod(host, e.Mode)
	})
}

// sync makes files and directories durable. It asks for several at once, so that the filesystem can serve
// them with one commit; one after another, a first apply takes about twice as long.
// syncfs would be a single call, but would wait for every container's writes too.
func (d disk) sync(names ...string) error {
	var group errgroup.Group
	group.SetLimit(d.maxSyncs)
	for _, name := range names {
		group.Go(func() error { return d.do("sync", name, d.flush) })
	}
	return group.Wait()
}

func fsync(host string) error {
	f, err := os.Open(host)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// replace writes one private file atomically. Unless it is durable, a power cut may lose it or leave it
// empty. If it is, the directories named become durable with it.
func (d disk) replace(name string, content []byte, durable bool, dirs ...string) error {
	err := d.stage(name, state.Entry{Kind: state.File, Mode: 0o600, Content: content})
	if err == nil && durable {
		err = d.sync(append([]string{tempName(name)}, dirs...)...)
	}
	if err == nil {
		err = d.rename(tempName(name), name)
	}
	if err != nil {
		_ = d.removeTemp(name) // the first error says more
		return err
	}
	if durable {
		return d.sync(path.Dir(name))
	}
	return nil
}

// removeTemp looks first, because a read-only filesystem refuses to remove even what is not there.
func (d disk) removeTemp(name string) error {
	if e, err := d.read(tempName(name), false); err != nil || e.Kind == state.Absent {
		return err
	}
	return d.remove(tempName(name))
}

// privateDir makes sure of a directory for root alone, and returns its path without symlinks. It does not sync.
func (d disk) privateDir(name string) (string, error) {
	v := newView(d)
	if err := v.wantDir(name, 0o700); err != nil {
		return "", err
	}
	d.flush = func(string) error { return nil }
	return v.dirs[name], d.execute(context.Background(), v.steps)
}

// ancestors lists the directories above name, which must be durable for name to be found again.
func ancestors(name string) []string {
	var dirs []string
	for name != "/" {
		name = path.Dir(name)
		dirs = append(dirs, name)
	}
	return dirs
}
