package config

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/tree"
)

// directory makes files, and symlinks for contents that start with "->".
func directory(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, link := strings.CutPrefix(content, "->"); err == nil && link {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func joined(sources []Source) string {
	var b strings.Builder
	for _, s := range sources {
		b.Write(s.Data)
	}
	return b.String()
}

func TestDefaultSources(t *testing.T) {
	root := directory(t, map[string]string{
		DefaultFile: "1", DefaultDir + "/10-a.yaml": "2", DefaultDir + "/20-b.yaml": "->/inside", "/inside": "3",
		DefaultDir + "/.hidden.yaml": "x", DefaultDir + "/10-a.yaml.bak": "x", DefaultDir + "/30-c.yml": "x",
	})
	sources, problems := Sources(tree.New(root), nil, nil)
	if want := DefaultDir + "/30-c.yml: warning: the file is ignored, because only *.yaml is read here\n"; joined(sources) != "123" || show(problems) != want {
		t.Errorf("read %q with:\n%s", joined(sources), show(problems))
	}
	for _, only := range []string{DefaultFile, DefaultDir + "/a.yaml"} {
		sources, problems := Sources(tree.New(directory(t, map[string]string{only: "1"})), nil, nil)
		if len(sources) != 1 || sources[0].Name != only || problems != nil {
			t.Errorf("only %s: got %v with:\n%s", only, sources, show(problems))
		}
	}
	if _, problems := Sources(tree.New(t.TempDir()), nil, nil); !strings.HasPrefix(show(problems), "no config") {
		t.Errorf("an empty root gives:\n%s", show(problems))
	}
}

func TestGivenSources(t *testing.T) {
	// The layout of a mounted ConfigMap.
	dir := directory(t, map[string]string{
		"..2026/a.json": "2", "..data": "->..2026", "a.json": "->..data/a.json", "b.yml": "3", "c.yaml": "4", "README": "1", "d.yaml/e.yaml": "x",
	})
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	if _, err := w.WriteString("6"); err != nil || w.Close() != nil {
		t.Fatal("cannot fill the pipe")
	}
	paths := []string{filepath.Join(dir, "README"), dir, "-", fmt.Sprintf("/dev/fd/%d", r.Fd())}
	if sources, problems := Sources(tree.New(t.TempDir()), paths, strings.NewReader("5")); joined(sources) != "123456" || problems != nil {
		t.Errorf("read %q with:\n%s", joined(sources), show(problems))
	}
}

func TestUnreadableSources(t *testing.T) {
	t.Chdir(directory(t, map[string]string{"dangling/a.yaml": "->gone", "other/README": ""}))
	_, problems := Sources(tree.Root{}, []string{"missing.yaml", "dangling", "other", "-", "-"}, rand.Reader)
	const want = `missing.yaml: cannot read the config: no such file or directory
dangling/a.yaml: cannot read the config: no such file or directory
other: warning: the directory has no *.yaml, *.yml or *.json file
<stdin>: cannot read the config: it is larger than the limit of 8 MiB
<stdin>: standard input can be read only once
`
	if got := show(problems); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
