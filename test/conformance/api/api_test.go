//go:build conformance

// Package api runs the examples of pkg/ in another module, which cannot import anything internal.
package api

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

func TestExamplesRunFromOutside(t *testing.T) {
	repo, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	module := t.TempDir()
	copyFile := func(from, to string) {
		content, err := os.ReadFile(filepath.Join(repo, from))
		if err != nil {
			t.Fatal(err)
		}
		treetest.Write(t, module, to, 0o644, string(content))
	}
	copyFile("go.sum", "go.sum")
	treetest.Write(t, module, "go.mod", 0o644, "module example.com/outside\n\ngo 1.26.0\n\n"+
		"require github.com/nodeagent/nodeagent v0.0.0\n\nreplace github.com/nodeagent/nodeagent => "+repo+"\n")
	packages := []string{"containerd", "hardening", "kubelet", "kubereserved", "teleport"}
	for _, name := range packages {
		copyFile("pkg/"+name+"/example_test.go", name+"/example_test.go")
	}
	cmd := exec.Command("go", "test", "-mod=mod", "-v", "./...")
	cmd.Dir = module
	out, err := cmd.CombinedOutput()
	if passed := strings.Count(string(out), "--- PASS: Example"); err != nil || passed < len(packages) {
		t.Errorf("%d examples passed: %v\n%s", passed, err, out)
	}
}
