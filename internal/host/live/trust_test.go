package live

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

type store struct {
	tree.Root
	t      *testing.T
	dir    string
	public castoretest.CA
}

func newStore(t *testing.T, debian bool) store {
	s := store{t: t, dir: t.TempDir()}
	s.Root = tree.New(s.dir)
	if debian {
		s.public = castoretest.Debian(t, s.dir)
	} else {
		s.public = castoretest.Flatcar(t, s.dir)
	}
	return s
}

// give replaces nodeagent's files, as the engine would.
func (s store) give(cas ...castoretest.CA) {
	layout := castore.Detect(s.Exists)
	old, _ := s.Glob(layout.Path("*"))
	for _, name := range old {
		s.must(os.Remove(s.Host(name)))
	}
	for i, ca := range cas {
		treetest.Write(s.t, s.dir, layout.Path(fmt.Sprint(i)), 0o644, string(castore.Encode(ca.Certificate)))
	}
}

func (s store) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// has counts a CA in the bundle, and follows its links as OpenSSL does.
func (s store) has(ca castoretest.CA) (bundled int, linked bool) {
	bundle, _ := s.ReadFile(castore.Bundle)
	for i := 0; !linked; i++ {
		content, err := s.ReadFile(fmt.Sprint(strings.TrimSuffix(ca.Link(), "0"), i))
		if err != nil {
			break
		}
		linked = strings.Contains(string(content), ca.PEM())
	}
	return strings.Count(string(bundle), ca.PEM()), linked
}

func (s store) want(ca castoretest.CA, trusted bool) {
	s.t.Helper()
	if bundled, linked := s.has(ca); linked != trusted || bundled > 1 || (bundled == 1) != trusted {
		s.t.Fatalf("%s %d is bundled %d times, linked: %v; want trusted: %v\n%s", ca.Subject, ca.SerialNumber, bundled, linked, trusted, treetest.Read(s.t, s.dir))
	}
}

func TestTrustFollowsTheFilesThroughAnyCut(t *testing.T) {
	// Some share a subject with each other, and one with the public root.
	pool := []castoretest.CA{
		castoretest.New(t, "Corp", 1), castoretest.New(t, "Corp", 2), castoretest.New(t, "Corp", 3),
		castoretest.New(t, "Other", 1), castoretest.New(t, "Public", 2),
	}
	featuretest.Property(t, func(rt *rapid.T) {
		s := newStore(t, rapid.Bool().Draw(rt, "debian"))
		before := treetest.Read(t, s.dir+"/etc")
		for range 3 {
			order := rapid.Permutation(pool).Draw(rt, "order")
			n := rapid.IntRange(0, len(pool)).Draw(rt, "wanted")
			s.give(order[:n]...)
			left := rapid.IntRange(0, 12).Draw(rt, "steps")
			_ = updateTrust(s.Root, func() error {
				if left--; left < 0 {
					return errors.New("cut")
				}
				return nil
			})
			s.want(s.public, true)
			if rapid.Bool().Draw(rt, "undone") {
				continue
			}
			s.must(UpdateTrust(s.Root))
			for i, ca := range order {
				s.want(ca, i < n)
			}
			s.must(updateTrust(s.Root, func() error { return errors.New("a second run changes something") }))
		}
		s.give()
		s.must(UpdateTrust(s.Root))
		if diff := cmp.Diff(before, treetest.Read(t, s.dir+"/etc")); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestOthersCertificatesStay(t *testing.T) {
	ours, appended, sameSubject := castoretest.New(t, "Corp", 1), castoretest.New(t, "Appended", 1), castoretest.New(t, "Corp", 2)
	for _, debian := range []bool{false, true} {
		s := newStore(t, debian)
		s.give(ours, s.public)
		s.must(UpdateTrust(s.Root))
		bundle, _ := s.ReadFile(castore.Bundle)
		theirs := "# theirs\r\n" + appended.PEM() + sameSubject.PEM()
		treetest.Write(t, s.dir, castore.Bundle, 0o644, string(bundle)+theirs)
		treetest.Write(t, s.dir, castore.Dir+"/nodeagent-by-hand.pem", 0o644, sameSubject.PEM())
		treetest.Link(t, s.dir, strings.TrimSuffix(ours.Link(), "0")+"1", "nodeagent-by-hand.pem")

		s.must(os.Remove(s.Host(castore.Detect(s.Exists).Path("0"))))
		s.must(os.Remove(s.Host(castore.Detect(s.Exists).Path("1"))))
		s.must(UpdateTrust(s.Root))
		s.want(ours, false)
		s.want(s.public, true)
		s.want(sameSubject, true)
		if got, _ := s.ReadFile(castore.Bundle); string(got) != s.public.PEM()+theirs {
			t.Errorf("the bundle is\n%s", got)
		}
	}
}

func TestSomeoneElsesCopyOutlastsOurs(t *testing.T) {
	s, ca := newStore(t, false), castoretest.New(t, "Corp", 1)
	s.give(ca)
	s.must(UpdateTrust(s.Root))
	treetest.Write(t, s.dir, castore.Dir+"/zz.pem", 0o644, ca.PEM())
	s.give()
	s.must(UpdateTrust(s.Root))
	s.want(ca, true)
}

func TestNoBundleHoldsOursAlone(t *testing.T) {
	ca := castoretest.New(t, "Corp", 1)
	flatcar, debian := newStore(t, false), newStore(t, true)
	for _, s := range []store{flatcar, debian} {
		s.give(ca)
		s.must(os.Remove(s.Host(castore.Bundle)))
	}
	flatcar.must(UpdateTrust(flatcar.Root))
	flatcar.want(flatcar.public, true)
	flatcar.want(ca, true)

	if err := UpdateTrust(debian.Root); fault.CodeOf(err) != fault.IO || !strings.Contains(err.Error(), castore.Bundle) {
		t.Errorf("got %v", err)
	}
	debian.must(os.Remove(debian.Host(castore.DebianConfig)))
	if err := UpdateTrust(debian.Root); err != nil || debian.Exists(castore.Bundle) {
		t.Errorf("a system of another kind: %v, bundle made: %v", err, debian.Exists(castore.Bundle))
	}
}
