package ignition_test

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the examples")

// TestExamples runs the table in README.md.
func TestExamples(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	download := []string{"--binary-url", "https://files.example.com/v1/nodeagent.gz", "--binary-sha512", strings.Repeat("0123456789abcdef", 8)}
	count := 0
	for line := range strings.Lines(string(readme)) {
		row, ok := strings.CutPrefix(line, "| [")
		if !ok {
			continue
		}
		count++
		name, _, _ := strings.Cut(row, "]")
		config := "configs/worker.yaml"
		if strings.HasPrefix(name, "control-plane") {
			config = "configs/control-plane.yaml"
		}
		args := slices.Concat(strings.Fields(strings.Split(row, "`")[1]), download, []string{"--config", config, "--root", t.TempDir()})
		var got, stderr bytes.Buffer
		if code := cli.Main(args, nil, &got, &stderr); code != cli.ExitOK {
			t.Fatalf("%s: exit %d\n%s", name, code, &stderr)
		}
		if *update {
			if err := os.WriteFile(name, got.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got.String()); diff != "" {
			t.Errorf("%s changed, which would roll every node pool; see README.md (-want +got):\n%s", name, diff)
		}
	}
	if count == 0 {
		t.Error("README.md lists no example")
	}
}
