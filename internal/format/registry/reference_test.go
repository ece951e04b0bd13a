package registry

import (
	_ "crypto/sha256" // containerd's parser knows the digests that are linked in
	_ "crypto/sha512"
	"strings"
	"testing"

	"github.com/containerd/containerd/reference/docker" //nolint:staticcheck // the parser that containerd 1.7 calls
	"pgregory.net/rapid"
)

// agreeWithContainerd reports whether ref is valid.
func agreeWithContainerd(t *testing.T, ref string) bool {
	t.Helper()
	got, err := NormalizeImage(ref)
	want, wantErr := docker.ParseDockerRef(ref) //nolint:staticcheck // as above
	switch {
	case err == nil && wantErr != nil:
		t.Fatalf("%q is accepted, but containerd says: %v", ref, wantErr)
	case err == nil && got != want.String():
		t.Fatalf("%q becomes %q, but containerd makes it %q", ref, got, want)
	case err != nil && wantErr == nil:
		// The one difference: containerd lets a host with an underscore pass as a repository, on no registry.
		if host, _, _ := strings.Cut(ref, "/"); !strings.Contains(host, "_") || !strings.Contains(host, ".") {
			t.Fatalf("%q is refused (%v), but containerd accepts it", ref, err)
		}
	}
	return err == nil
}

func TestNormalizeImageAgreesWithContainerd(t *testing.T) {
	refs := rapid.StringMatching(`((localhost|index\.docker\.io|docker\.io|[aB1.-]{1,4}|\[[f:]{0,3}\])(:[0-9a]{0,2})?/)?` +
		`[ab1]([ab1._/-]{0,4}[ab1])?(:[aB_.-]{0,3})?(@sha(256|512):[a1]{64})?`)
	valid := 0
	const tries = 3000
	for seed := range tries {
		if agreeWithContainerd(t, refs.Example(seed)) {
			valid++
		}
	}
	if valid < tries/10 || valid > tries*9/10 {
		t.Errorf("%d of %d references are valid; the generator is lopsided", valid, tries)
	}
}

func FuzzNormalizeImage(f *testing.F) {
	sum := strings.Repeat("ab", 32)
	for _, ref := range []string{
		"", "pause", "Pause", "a/b", "A/b", "a_b.c/d", "registry.k8s.io/pause:3.10", "[::1]:5000/a__b", "a/b___c", "https://a.b/c", sum,
		"a.b/c:1@sha256:" + sum, "a@sha512:" + sum + sum, "a@md5:" + sum[:32], "a@x:", "a:" + strings.Repeat("t", 129),
		strings.Repeat("r", 247), strings.Repeat("r", 248), "a.b/" + strings.Repeat("r", 255), "a.b/" + strings.Repeat("r", 256),
	} {
		f.Add(ref)
	}
	f.Fuzz(func(t *testing.T, ref string) { agreeWithContainerd(t, ref) })
}
