package registry

import (
	"strings"
	"testing"
)

func TestNormalizeImage(t *testing.T) {
	sum := strings.Repeat("ab", 32)
	for ref, want := range map[string]string{
		"pause":                      "docker.io/library/pause:latest",
		"index.docker.io/a/b:1":      "docker.io/a/b:1",
		"registry.k8s.io/pause:3.10": "registry.k8s.io/pause:3.10",
		"[::1]:5000/a__b":            "[::1]:5000/a__b:latest",
		"a.b/c:1@sha256:" + sum:      "a.b/c@sha256:" + sum,
		"a.b/c@sha512:" + sum + sum:  "a.b/c@sha512:" + sum + sum,
	} {
		if got, err := NormalizeImage(ref); err != nil || got != want {
			t.Errorf("%q becomes %q, %v; want %q", ref, got, err, want)
		}
	}
	for ref, want := range map[string]string{
		"":                              "REPOSITORY",
		"Pause":                         "lower-case",
		"https://me:hunter2@a.b/c":      "REPOSITORY",
		"a:" + strings.Repeat("t", 129): "up to 128",
		"a_b.c/d":                       "the registry",
		sum:                             "image's ID",
		"a@md5:" + sum[:32]:             "the digest",
	} {
		if _, err := NormalizeImage(ref); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want an error about %q", ref, err, want)
		}
	}
}
