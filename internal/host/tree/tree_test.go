package tree_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

func TestLinksResolveAsInAChroot(t *testing.T) {
	dir := t.TempDir()
	treetest.Write(t, dir, "/etc/passwd", 0o644, "inside")
	treetest.Link(t, dir, "/a/absolute", "/etc/passwd")
	treetest.Link(t, dir, "/a/climbing", "../../../../../../etc/passwd")
	treetest.Link(t, dir, "/a/dir", "/etc")
	treetest.Link(t, dir, "/a/.loop", ".loop")
	root := tree.New(dir)
	for _, name := range []string{"/a/absolute", "/a/climbing", "/a/dir/passwd", "/a/dir/../etc/passwd", "/../../etc/passwd"} {
		if got, err := root.ReadFile(name); string(got) != "inside" {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	if _, err := root.ReadFile("/a/.loop"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gives %v", err)
	}
	if got, _ := root.Glob("/a/*"); !slices.Equal(got, []string{"/a/absolute", "/a/climbing", "/a/dir"}) {
		t.Errorf("glob gives %q", got)
	}
}

func TestAPipeIsRefusedByItsNodePath(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := tree.New(dir).ReadFile("/pipe"); err == nil || !strings.HasPrefix(err.Error(), "read /pipe: not a regular file") {
		t.Errorf("got %v", err)
	}
}
