package live

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// UpdateTrust makes the bundle and the hash links agree with nodeagent's certificate files. Each step is atomic,
// and a second run finishes one that was cut short.
//
// It does not run update-ca-certificates, which makes the whole store anew: that would drop what others have
// appended to the bundle, and on Flatcar leave no links at all while it runs.
func UpdateTrust(root tree.Root) error { return updateTrust(root, func() error { return nil }) }

// updateTrust calls beforeChange ahead of each change to the directory.
func updateTrust(root tree.Root, beforeChange func() error) error {
	layout := castore.Detect(root.Exists)
	if layout == castore.Unknown {
		return nil
	}
	dir, err := root.Resolve(castore.Dir)
	if err == nil {
		err = trustStore{root: root, layout: layout, dir: root.Host(dir), beforeChange: beforeChange}.update()
	}
	if err != nil {
		return fault.New(fault.CodeOf(fault.FromOS(err)), "cannot update the system's CA bundle: %w", err)
	}
	return nil
}

type trustStore struct {
	root   tree.Root
	layout castore.Layout
	// dir is where castore.Dir lies on this machine.
	dir          string
	beforeChange func() error
}

// authority is a file that holds one certificate.
type authority struct {
	path    string
	content []byte
	cert    *x509.Certificate
}

// staged is hidden, so that no tool takes it for a certificate's file.
const staged = ".nodeagent-new"

func (s trustStore) update() error {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	if err := os.Remove(path.Join(s.dir, staged)); err != nil && !tree.Absent(err) {
		return err
	}
	wanted, err := s.authorities(s.layout.Path("*"), true)
	if err != nil {
		return err
	}
	old, err := s.root.ReadFile(castore.Bundle)
	if tree.Absent(err) && s.layout == castore.Flatcar {
		old, err = s.root.ReadFile(castore.FlatcarBundle)
	}
	if err != nil {
		return err // a bundle of ours alone would hide that the public roots are gone
	}
	var certs []*x509.Certificate
	for _, a := range wanted {
		certs = append(certs, a.cert)
	}
	bundle, withdrawn := castore.Withdraw(old, certs)
	heirs, err := s.heirs(withdrawn)
	if err != nil {
		return err
	}

	// The links come first, since only the old bundle says which certificates may have an heir.
	if err := s.removeStaleLinks(); err != nil {
		return err
	}
	for _, a := range slices.Concat(wanted, heirs) {
		if err := s.link(a); err != nil {
			return err
		}
		if !castore.Holds(bundle, a.cert) {
			bundle = castore.Append(bundle, a.content)
		}
	}
	if err := s.sync(); err != nil {
		return err
	}
	if bytes.Equal(bundle, old) && s.root.Exists(castore.Bundle) {
		return nil
	}
	if err := s.writeBundle(bundle); err != nil {
		return err
	}
	return s.sync()
}

// authorities reads the matching files that are nodeagent's, or those that are not.
func (s trustStore) authorities(pattern string, ours bool) ([]authority, error) {
	names, err := s.root.Glob(pattern)
	var all []authority
	for _, name := range names {
		content, _ := s.root.ReadFile(name) // a broken link holds no certificate
		if cert := castore.Single(content); cert != nil && bytes.HasPrefix(content, []byte(castore.Header)) == ours {
			all = append(all, authority{name, content, cert})
		}
	}
	return all, err
}

// heirs finds other people's files with a certificate that nodeagent withdraws. A rehash links only one of two
// equal files, so theirs may have been in force through ours.
func (s trustStore) heirs(withdrawn []*x509.Certificate) ([]authority, error) {
	if len(withdrawn) == 0 {
		return nil, nil
	}
	theirs, err := s.authorities(castore.Dir+"/*.pem", false)
	return slices.DeleteFunc(theirs, func(a authority) bool { return !slices.ContainsFunc(withdrawn, a.cert.Equal) }), err
}

// removeStaleLinks removes the links to files of ours that are gone, or that have another subject by now.
func (s trustStore) removeStaleLinks() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	// From the back, so that a link which moves into a gap has been looked at.
	for _, entry := range slices.Backward(entries) {
		name := entry.Name()
		if target, _ := os.Readlink(path.Join(s.dir, name)); !strings.HasPrefix(path.Base(target), castore.Prefix) {
			continue
		}
		content, err := s.root.ReadFile(path.Join(castore.Dir, name))
		hash, isHashLink := hashOf(name)
		cert := castore.Single(content)
		if !tree.Absent(err) && (!isHashLink || cert == nil || castore.SubjectHash(cert) == hash) {
			continue
		}
		if err := s.unlink(name); err != nil {
			return err
		}
	}
	return nil
}

// hashOf takes a name such as 5ed36f99.0 apart.
func hashOf(name string) (hash string, ok bool) {
	ok, _ = path.Match(strings.Repeat("[0-9a-f]", 8)+".[0-9]*", name)
	hash, _, _ = strings.Cut(name, ".")
	return hash, ok
}

// series returns the links of one hash as OpenSSL tries them: from .0 until one is missing, which is next.
func (s trustStore) series(hash string) (links []string, next string) {
	for {
		next = fmt.Sprintf("%s.%d", hash, len(links))
		if _, err := os.Lstat(path.Join(s.dir, next)); err != nil {
			return links, next
		}
		links = append(links, next)
	}
}

// unlink puts the last link of a series in the place of one that goes, so that no gap hides it.
func (s trustStore) unlink(name string) error {
	if err := s.beforeChange(); err != nil {
		return err
	}
	hash, _ := hashOf(name)
	links, _ := s.series(hash)
	if i := slices.Index(links, name); i >= 0 && i < len(links)-1 {
		return os.Rename(path.Join(s.dir, links[len(links)-1]), path.Join(s.dir, name))
	}
	return os.Remove(path.Join(s.dir, name))
}

// link makes the links that the system's own tool would.
func (s trustStore) link(a authority) error {
	name := path.Base(a.path)
	if path.Dir(a.path) != castore.Dir {
		name = strings.TrimSuffix(name, ".crt") + ".pem"
		if err := s.symlink(a.path, name); err != nil {
			return err
		}
	}
	links, next := s.series(castore.SubjectHash(a.cert))
	for _, link := range links {
		if content, _ := s.root.ReadFile(path.Join(castore.Dir, link)); castore.Holds(content, a.cert) {
			return nil
		}
	}
	return s.symlink(name, next)
}

func (s trustStore) symlink(target, name string) error {
	if present, _ := os.Readlink(path.Join(s.dir, name)); present == target {
		return nil
	}
	return s.replace(name, func(temp string) error { return os.Symlink(target, temp) })
}

// writeBundle gives Flatcar its link back where it can, since that follows the image by itself.
func (s trustStore) writeBundle(bundle []byte) error {
	name := path.Base(castore.Bundle)
	if image, err := s.root.ReadFile(castore.FlatcarBundle); err == nil && castore.SameCertificates(bundle, image) {
		return s.symlink(castore.FlatcarLink, name)
	}
	return s.replace(name, func(temp string) error {
		f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		_, err = f.Write(bundle)
		return errors.Join(err, f.Chmod(0o644), f.Sync(), f.Close())
	})
}

func (s trustStore) replace(name string, create func(temp string) error) error {
	temp := path.Join(s.dir, staged)
	err := s.beforeChange()
	if err == nil {
		err = create(temp)
	}
	if err == nil {
		err = s.beforeChange()
	}
	if err == nil {
		err = os.Rename(temp, path.Join(s.dir, name))
	}
	return err
}

func (s trustStore) sync() error {
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
