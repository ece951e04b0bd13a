//go:build conformance

package delivery_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The lab's image stands in for Flatcar's units.
const imageRoot = "../../lab/image/"

// clusterAPIUnits stand in for what Cluster API, its Azure templates and Flatcar's cloud-init add.
var clusterAPIUnits = map[string]string{
	"kubeadm.service": "[Unit]\nConditionPathExists=/etc/kubeadm.yml\nAfter=network.target\n" +
		"[Service]\nType=oneshot\nExecStart=/bin/bash /etc/kubeadm.sh\n[Install]\nWantedBy=multi-user.target\n",
	"kubeadm.service.d/10-flatcar.conf": "[Unit]\nAfter=oem-cloudinit.service containerd.service\n",
	"oem-cloudinit.service": "[Unit]\nWants=network-online.target\nAfter=network-online.target\n" +
		"[Service]\nType=oneshot\nExecStart=/bin/bash\n[Install]\nWantedBy=multi-user.target\n",
}

// auditUnits have the dependencies of those in init.d of audit-userspace 4.0.2. The lab's guest has Debian's.
var auditUnits = map[string]string{
	"audit-rules.service": "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target systemd-tmpfiles-setup.service\n" +
		"[Service]\nType=oneshot\nExecStart=/usr/sbin/augenrules --load\n[Install]\nWantedBy=multi-user.target\n",
	"auditd.service": "[Unit]\nDefaultDependencies=no\nRequires=audit-rules.service\n" +
		"After=local-fs.target systemd-tmpfiles-setup.service audit-rules.service\n" +
		"Before=sysinit.target shutdown.target\nConflicts=shutdown.target\n" +
		"[Service]\nType=forking\nExecStart=/usr/sbin/auditd\n[Install]\nWantedBy=multi-user.target\n",
}

// provisioned returns a tree as Ignition leaves it, and what it put there.
func provisioned(t *testing.T, config string) (string, vm) {
	t.Helper()
	root := t.TempDir()
	m := provision(t, render(t, config, append([]string{"ignition"}, download...)...))
	for path, f := range m.Files {
		write(t, root+path, f.Mode, f.Content)
	}
	write(t, root+"/etc/nodeagent/secrets/teleport-token", 0o600, "token\n")
	for _, name := range m.Masked {
		must(t, os.Symlink("/dev/null", root+unitDir+name))
	}
	run(t, nil, "systemctl", append([]string{"--root", root, "enable"}, m.Enabled...)...)
	return root, m
}

func apply(t *testing.T, root string) string {
	t.Helper()
	return string(run(t, nil, nodeagent(t), "apply", "--root", root, "--cpus", "4", "--memory", "16Gi"))
}

func TestFirstApplyFindsWhatWasDelivered(t *testing.T) {
	for _, config := range configs {
		root, m := provisioned(t, config)
		changes := apply(t, root)
		if !strings.Contains(changes, "/etc/containerd/config.toml") {
			t.Fatalf("apply does not list its changes:\n%s", changes)
		}
		for path, f := range m.Files {
			if got, err := os.ReadFile(root + path); err != nil || string(got) != f.Content || slices.Contains(strings.Fields(changes), path) {
				t.Errorf("%s: apply changed %s (%v):\n%s", config, path, err, changes)
			}
		}
	}
}

func TestSystemdAcceptsTheBoot(t *testing.T) {
	for _, config := range configs {
		root, _ := provisioned(t, config)
		addImage(t, root)
		if out := verify(t, root); out != "" {
			t.Errorf("%s, first boot:\n%s", config, out)
		}
		apply(t, root)
		if out := verify(t, root); out != "" {
			t.Errorf("%s, after apply:\n%s", config, out)
		}
		write(t, root+unitDir+"nodeagent-fetch.service.d/cycle.conf", 0o644, "[Unit]\nAfter=kubeadm.service\n")
		if out := verify(t, root); !strings.Contains(out, "ordering cycle") {
			t.Errorf("%s: a planted cycle goes unnoticed:\n%s", config, out)
		}
	}
}

// addImage adds this machine's targets, the stand-in units, and an empty file for each program.
func addImage(t *testing.T, root string) {
	t.Helper()
	const vendorDir = "/usr/lib/systemd/system/"
	for _, dir := range []string{"rootfs" + vendorDir, "sysext-containerd" + vendorDir, "image-builder" + unitDir} {
		must(t, os.CopyFS(root+vendorDir, os.DirFS(imageRoot+dir)))
	}
	for name, content := range auditUnits {
		write(t, root+vendorDir+name, 0o644, content)
	}
	targets, err := filepath.Glob("/lib/systemd/system/*.target")
	must(t, err)
	for _, target := range targets {
		if content, err := os.ReadFile(target); err == nil {
			write(t, root+vendorDir+filepath.Base(target), 0o644, string(content))
		}
	}
	for name, content := range clusterAPIUnits {
		write(t, root+unitDir+name, 0o644, content)
	}
	for _, program := range []string{
		"/bin/bash", "/opt/bin/kubelet", "/opt/bin/nodeagent", "/opt/bin/teleport", "/usr/bin/containerd",
		"/usr/bin/kill", "/usr/bin/test", "/usr/sbin/auditd", "/usr/sbin/augenrules",
	} {
		write(t, root+program, 0o755, "")
	}
	run(t, nil, "systemctl", "--root", root, "enable",
		"audit-rules.service", "containerd.service", "kubeadm.service", "kubelet.service", "oem-cloudinit.service")
}

// verify loads every unit that is not masked, plans a boot, and returns systemd's complaints.
func verify(t *testing.T, root string) string {
	t.Helper()
	args := []string{"verify", "--root", root, "--man=no", "--generators=no", "multi-user.target", "containerd.service", "kubelet.service"}
	entries, err := os.ReadDir(root + unitDir)
	must(t, err)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			args = append(args, entry.Name())
		}
	}
	out, err := exec.Command("systemd-analyze", args...).CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}
