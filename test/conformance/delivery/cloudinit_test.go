//go:build conformance

package delivery_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCloudInitSchema(t *testing.T) {
	for _, config := range configs {
		out := string(render(t, config, append([]string{"cloud-init"}, download...)...))
		run(t, nil, "cloud-init", "schema", "--config-file", write(t, filepath.Join(t.TempDir(), "user-data"), 0o600, out))

		wrong := write(t, filepath.Join(t.TempDir(), "user-data"), 0o600, strings.Replace(out, "permissions:", "mode:", 1))
		if exec.Command("cloud-init", "schema", "--config-file", wrong).Run() == nil {
			t.Error("cloud-init accepts an unknown key, so it proves nothing")
		}
	}
}

// TestGate runs preKubeadmCommands as cloud-init does, as one script without set -e. Every program in
// it is a stand-in, and PATH holds no other.
func TestGate(t *testing.T) {
	const (
		teleport   = "systemctl start --no-block teleport-init.service teleport.service"
		boot       = "systemctl start nodeagent.service"
		preKubeadm = "nodeagent hook pre-kubeadm"
		kubeadm    = "kubeadm with http://u:p$w@proxy.invalid"
	)
	commands := renderCAPI(t, configs[0], "--format", "cloud-config")[0].Spec.PreKubeadmCommands
	for failing, want := range map[string][]string{
		"nothing":  {teleport, boot, preKubeadm, kubeadm},
		teleport:   {teleport, boot, preKubeadm, kubeadm},
		boot:       {teleport, boot},
		preKubeadm: {teleport, boot, preKubeadm},
	} {
		dir := t.TempDir()
		for _, name := range []string{"systemctl", "nodeagent"} {
			write(t, filepath.Join(dir, name), 0o755, fmt.Sprintf("#!/bin/sh\necho \"%s $*\"\ntest \"%[1]s $*\" != \"$FAILING\"\n", name))
		}
		write(t, filepath.Join(dir, "kubeadm"), 0o755, "#!/bin/sh\necho \"kubeadm with $HTTPS_PROXY\"\n")
		write(t, filepath.Join(dir, "nodeagent-proxy"), 0o600, `HTTPS_PROXY="http://u:p\$w@proxy.invalid"`+"\n")
		script := strings.NewReplacer("/opt/bin/", dir+"/", "/etc/default/", dir+"/").Replace(strings.Join(commands, "\n"))

		cmd := exec.Command("/bin/sh", "-c", script+"\nkubeadm")
		cmd.Env, cmd.Stderr = []string{"PATH=" + dir, "FAILING=" + failing}, os.Stderr
		out, err := cmd.Output()
		var got []string
		for line := range strings.Lines(string(out)) {
			if line = strings.TrimSpace(line); line == teleport || line == boot || line == preKubeadm || strings.HasPrefix(line, "kubeadm") {
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || (err == nil) != (len(want) == 4) {
			t.Errorf("when %s fails: error %v, steps (-want +got):\n%s", failing, err, diff)
		}
	}
}
