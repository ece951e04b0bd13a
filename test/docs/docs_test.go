// Package docs runs the examples in the manual and in --help.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const repo = "../../"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"nodeagent": func() {
		os.Exit(cli.Main(confine(os.Args[1:]), os.Stdin, os.Stdout, os.Stderr))
	}, "helm": func() { // stands in for helm template
		chart, _ := os.ReadFile("chart.yaml")
		_, _ = os.Stdout.Write(chart)
	}})
}

// confine keeps an example in its directory, and off the network: the hosts that examples name are not ours.
func confine(args []string) []string {
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--probe" })
	for i, arg := range args {
		if strings.HasPrefix(arg, "/") && !strings.Contains(arg, "=") {
			args[i] = filepath.Base(arg)
		}
	}
	if slices.Contains([]string{"plan", "apply", "rollback", "verify", "status", "bundle", "hook"}, args[0]) {
		if !slices.Contains(args, "bin/node") { // the demo's
			args = append(args, "--root", "node")
		}
	}
	return args
}

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func pages(t *testing.T) []string {
	names, err := filepath.Glob(repo + "docs/*.md")
	if err != nil || len(names) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append(names, repo+"README.md", repo+"ignition/README.md")
}

// blocks returns a page's fenced blocks in the languages named, without the fence's indentation.
func blocks(page string, languages string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^( *)```(?:"+languages+")\n(.*?)^ *```$").FindAllStringSubmatch(page, -1) {
		found = append(found, regexp.MustCompile("(?m)^"+m[1]).ReplaceAllString(m[2], ""))
	}
	return found
}

// A yaml block is a NodeConfig or a part of one. Other YAML is fenced as yml.
func TestConfigsAreValid(t *testing.T) {
	newest := facts.Version{Major: 1, Minor: 35}
	for _, name := range pages(t) {
		for _, block := range blocks(read(t, name), "yaml") {
			loaded := config.Load([]config.Source{{Name: "header", Data: []byte("apiVersion: nodeagent/v1\nkind: NodeConfig\n")}, {Name: name, Data: []byte(block)}})
			if errs := pipeline.Compile(loaded, gather.Offline(gather.Stated{Kubelet: &newest}), pipeline.Options{}).Problems.Errors(); len(errs) > 0 {
				t.Errorf("%v in\n%s", errs, block)
			}
		}
	}
}

// workplace returns a directory with the files that examples name, and a node's tree.
func workplace(t *testing.T) string {
	dir, worker := t.TempDir(), read(t, repo+"examples/worker.yaml")
	for name, content := range map[string]string{
		"worker.yaml": worker, "payments.yaml": worker, "base.yaml": worker, "pools/worker.yaml": worker, "examples/worker.yaml": worker,
		"node/etc/nodeagent/config.yaml": worker,
		"control-plane.yaml":             read(t, repo+"examples/control-plane.yaml"),
		"typo.yaml":                      strings.Replace(worker, "memory.available: 600Mi", "memory.availabel: 600Mi", 1),
		"values.yaml":                    read(t, repo+"internal/helmimport/testdata/values.yaml"),
		"chart.yaml":                     read(t, repo+"internal/delivery/inject/testdata/chart.yaml"),
		"cluster.yaml":                   read(t, repo+"examples/inject/cluster.yaml"),
		"fleet.yaml":                     read(t, repo+"examples/inject/fleet.yaml"),
		"gpu.yaml":                       read(t, repo+"examples/inject/gpu.yaml"),
		"secrets.yaml":                   "global: {}\n",
		"node/proc/meminfo":              "MemTotal: 16372856 kB\n",
		"node/proc/cpuinfo":              "processor: 0\n\nprocessor: 1\n\nprocessor: 2\n\nprocessor: 3\n",
	} {
		treetest.Write(t, dir, name, 0o600, content)
	}
	for _, place := range []string{"", "node/etc/nodeagent/secrets/", "bin/node/etc/nodeagent/secrets/"} {
		for _, name := range []string{"new-password", "mirror-password", "teleport-token", "token.txt"} {
			treetest.Write(t, dir, place+name, 0o600, "secret-"+name)
		}
	}
	return dir
}

func shell(t *testing.T, dir, command string) (output string, code int) {
	cmd := exec.Command("sh", "-c", command)
	sum := strings.Repeat("0", 128)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "sum="+sum, "SUM="+sum)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// runCommands runs each line of a script that calls nodeagent. Lines for other programs need a cluster.
func runCommands(t *testing.T, dir, script string) {
	shell(t, dir, "nodeagent apply") // each script meets a configured node
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "nodeagent ") || strings.HasPrefix(line, "helm template ") {
			if strings.HasPrefix(line, "nodeagent ") {
				line, _, _ = strings.Cut(line, " | ")
			}
			if out, code := shell(t, dir, line); code != cli.ExitOK && code != cli.ExitDifferent {
				t.Errorf("%s: exit %d:\n%s", line, code, out)
			}
		}
	}
}

// savedFile matches a block that the reader is told to save, and its name.
var savedFile = regexp.MustCompile("(?s)[Ss]ave this as\\s+`([^`]+)`.*?```yaml\n(.*?)```")

// A console block shows real output, in which a line of "..." stands for any lines.
func TestCommandsRun(t *testing.T) {
	for _, name := range pages(t) {
		page := read(t, name)
		if len(blocks(page, "sh|console")) == 0 {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			dir := workplace(t)
			for _, m := range savedFile.FindAllStringSubmatch(page, -1) {
				treetest.Write(t, dir, m[1], 0o600, m[2])
			}
			for _, block := range blocks(page, "sh") {
				runCommands(t, dir, block)
			}
			for _, block := range blocks(page, "console") {
				for _, session := range strings.Split("\n"+block, "\n$ ")[1:] {
					command, want, _ := strings.Cut(session, "\n")
					got, _ := shell(t, dir, command)
					pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)+"\n"), `\.\.\.`+"\n", `(?:.*\n)*`)
					if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(strings.TrimSpace(got) + "\n") {
						t.Errorf("%s prints\n%s\nbut the page says\n%s", command, got, want)
					}
				}
			}
		})
	}
}

func TestHelpExamplesRun(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			t.Parallel()
			if cmd.Example == "" {
				t.Fatal("it has no example")
			}
			runCommands(t, workplace(t), cmd.Example)
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(cli.Command())
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, name := range pages(t) {
		for _, m := range regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`).FindAllStringSubmatch(read(t, name), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(name), m[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
