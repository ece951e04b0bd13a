package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"nodeagent": func() {
		// A slip in a script must never reach the machine that runs the tests.
		args := os.Args[1:]
		onNode := len(args) > 0 && slices.Contains([]string{"plan", "apply", "rollback", "verify", "status", "bundle", "hook"}, args[0])
		if onNode && !slices.ContainsFunc(args, func(a string) bool { return strings.HasPrefix(a, "--root") || a == "--help" }) {
			fmt.Fprintln(os.Stderr, "tests must pass --root")
			os.Exit(99)
		}
		main()
	}})
}

// TestScripts runs testdata/script. Beside testscript's own commands there are:
//
//	exits N PROGRAM ARG...  runs a program and expects that exit code
//	mode PATH OCTAL         checks a mode
//	snapshot DIR            remembers a tree exactly, times and inodes included
//	untouched DIR           checks that nothing has been written to it since
//
// $EXAMPLES and $REPO name the examples and the checkout.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("EXAMPLES", repo+"/examples")
			env.Values[snapshots{}] = map[string]treetest.Tree{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "mode": mode, "snapshot": snapshot, "untouched": untouched,
		},
	})
}

type snapshots struct{}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Lstat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("%s has mode %s, want %s", args[0], got, args[1])
	}
}

func snapshot(ts *testscript.TestScript, _ bool, args []string) {
	tree, err := treetest.Exact(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Value(snapshots{}).(map[string]treetest.Tree)[args[0]] = tree
}

func untouched(ts *testscript.TestScript, _ bool, args []string) {
	tree, err := treetest.Exact(ts.MkAbs(args[0]))
	ts.Check(err)
	if diff := cmp.Diff(ts.Value(snapshots{}).(map[string]treetest.Tree)[args[0]], tree); diff != "" {
		ts.Fatalf("%s was written to:\n%s", args[0], diff)
	}
}
