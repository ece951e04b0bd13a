package gather

import (
	"io/fs"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestAnswer(t *testing.T) {
	root := files{
		"/d/b.conf": "b", "/d/a.conf": "-> /usr/a", "/usr/a": "a", "/d/masked.conf": "-> /dev/null", "/d/other": "o",
		"/d/dir.conf/x": "x", "/d/pipe.conf": "|", "/d/dangling.conf": "-> /nowhere", "/d/loop.conf": "-> loop.conf",
	}.tree(t)
	f := facts.Facts{Files: []facts.File{{Path: "/stale"}}, Existing: []string{"/stale"}}
	err := Answer(root, &f, facts.Needs{
		Read:  []string{"/usr/a", "/d/b.conf", "/d/*.conf", "/absent", "/absent/*.conf", "/usr/a/below", "/usr/a/*"},
		Exist: []string{"/usr/a", "/d", "/d/dangling.conf", "/d"},
	})
	want := facts.Facts{
		Files: []facts.File{
			{Path: "/d/a.conf", Content: []byte("a")}, {Path: "/d/b.conf", Content: []byte("b")},
			{Path: "/d/masked.conf"}, {Path: "/usr/a", Content: []byte("a")},
		},
		Existing: []string{"/d", "/usr/a"},
	}
	if diff := cmp.Diff(want, f, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnswerRefusesAHugeFile(t *testing.T) {
	root := files{"/big": ""}.tree(t)
	if err := os.Truncate(root.Host("/big"), tree.MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	if err := Answer(root, &facts.Facts{}, facts.Needs{Read: []string{"/big"}}); fault.CodeOf(err) != fault.IO {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRootOnANodeMustSeeEverything(t *testing.T) {
	if err := readFailure(tree.New("/some/dir"), fs.ErrPermission); err != nil {
		t.Errorf("below a root: %v", err)
	}
	if err := readFailure(tree.New("/"), fs.ErrPermission); (fault.CodeOf(err) == fault.Permission) != (os.Geteuid() == 0) {
		t.Errorf("on a node as user %d: %v", os.Geteuid(), err)
	}
}

func TestAnswerWalksATree(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"/d/.a.conf", "/d/b/c/d.conf", "/d/e.conf.bak", "/f.conf"} {
		treetest.Write(t, dir, name, 0o600, "x")
	}
	var f facts.Facts
	err := Answer(tree.New(dir), &f, facts.Needs{Read: []string{"/d/**.conf", "/absent/**.conf"}})
	if err != nil || len(f.Files) != 2 || f.Files[0].Path != "/d/.a.conf" || f.Files[1].Path != "/d/b/c/d.conf" {
		t.Errorf("got %v, %v", f.Files, err)
	}
}
