//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

// agentless is a worker with the files that nodeagent would write, and without nodeagent.
type agentless struct {
	Chart           bool
	Files           []lab.File
	Enabled, Masked []string
}

var (
	agentsPath = regexp.MustCompile(`^/etc/nodeagent/|/(nodeagent[a-z-]*|teleport-init)\.service$|/kubeadm\.service\.d/`)
	agentsLine = regexp.MustCompile(`(?m)^(Exec\w+=-?/opt/bin/nodeagent .*|Wants=teleport-init\.service|After=nodeagent\.service|DefaultDependencies=no)\n`)
	agentsWord = strings.NewReplacer(
		" teleport-init.service", "",
		"/opt/bin/nodeagent, hook, teleport-role", "/bin/echo",
		desired.DiskLinkDir, "/dev/disk/by-label",
	)
)

// newAgentless applies baseConfig and its layers to a directory, as for the default guest, and takes the files from there.
func newAgentless(t testing.TB, l *lab.Lab, layers []string) agentless {
	t.Helper()
	root := t.TempDir()
	for name, content := range secrets(l) {
		treetest.Write(t, root, name, 0o600, content)
	}
	onHost(t, binaryPath(thisVersion), append([]string{
		"apply", "--root", root, "--cpus", "2", "--memory", "4Gi",
		"--kubelet-version", newest.Kubernetes, "--containerd-version", newest.Containerd,
	}, deliveryFlags(t, nil, layers)...)...)

	var a agentless
	must(t, filepath.Walk(root+"/etc", func(file string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(file, root)
		switch {
		case err != nil, info.IsDir(), agentsPath.MatchString(name):
			return err
		case info.Mode().IsRegular():
			content, err := os.ReadFile(file)
			text := agentsWord.Replace(agentsLine.ReplaceAllString(string(content), ""))
			a.Files = append(a.Files, lab.File{Path: name, Content: text, Mode: info.Mode()})
			return err
		case path.Dir(name) == desired.UnitDir:
			a.Masked = append(a.Masked, path.Base(name))
		default:
			a.Enabled = append(a.Enabled, path.Base(name))
		}
		return nil
	}))
	return a
}

func (a agentless) manifests(t testing.TB) string {
	t.Helper()
	var out strings.Builder
	must(t, template.Must(template.New("").Parse(testdata(t, "agentless-worker.yaml.tmpl"))).Execute(&out, a))
	return out.String()
}
