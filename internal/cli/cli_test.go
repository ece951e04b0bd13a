package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
)

func writeConfig(t *testing.T, sections string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), delivery.RolloutConfig)
	if err := os.WriteFile(name, []byte(diagnosetest.Header+sections), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestMarkdownIsNeverColoured(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	t.Setenv("CLICOLOR_FORCE", "1")
	var out strings.Builder
	code := Main([]string{"diff", "-o", "markdown", writeConfig(t, ""), writeConfig(t, "kubelet: {maxPods: 50}\n")}, nil, &out, io.Discard)
	if code != ExitOK || !strings.Contains(out.String(), "<code>update /") {
		t.Errorf("exit %d:\n%s", code, &out)
	}
}

func TestInjectReadsStandardInputOnce(t *testing.T) {
	var stderr strings.Builder
	args := []string{"inject", "-c", "-", "--for", "*=-", "../../examples/inject/cluster.yaml"}
	code := Main(args, strings.NewReader(diagnosetest.Header), io.Discard, &stderr)
	if code != ExitRefused || !strings.Contains(stderr.String(), "standard input can be read only once") {
		t.Errorf("exit %d:\n%s", code, &stderr)
	}
}
