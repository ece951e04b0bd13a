//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

// drift is one way to break a joined node.
type drift struct {
	name, damage, repair string
	// A finding of this code must hold each of cause.
	code  fault.Code
	cause []string
}

const dropSELinux = " exclude,never -F 'msgtype>=1400' -F 'msgtype<=1499'"

var drifts = []drift{
	{
		"a file is edited",
		"echo vm.swappiness=7 >>/etc/sysctl.d/90-nodeagent.conf", "nodeagent apply",
		fault.FileChanged, []string{"/etc/sysctl.d/90-nodeagent.conf", "+vm.swappiness=7"},
	}, {
		"a mode is loosened",
		"chmod 644 /etc/containerd/config.toml", "chmod 600 /etc/containerd/config.toml",
		fault.ModeDiffers, []string{"/etc/containerd/config.toml", "0600", "0644"},
	}, {
		"a later file overrides a sysctl",
		"echo kernel.kptr_restrict=0 >/etc/sysctl.d/99-late.conf; /usr/lib/systemd/systemd-sysctl --prefix kernel",
		"rm /etc/sysctl.d/99-late.conf; sysctl -w kernel.kptr_restrict=2",
		fault.SysctlDiffers, []string{"kernel.kptr_restrict", "/etc/sysctl.d/99-late.conf:1"},
	}, {
		"a later drop-in overrides the kubelet",
		"echo '{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 9}' >/etc/kubernetes/kubelet.conf.d/90-late.conf",
		"rm /etc/kubernetes/kubelet.conf.d/90-late.conf",
		fault.KubeletOverridden, []string{"maxPods", "90-late.conf"},
	}, {
		"an audit rule is deleted",
		"auditctl -W /etc/containerd -p wa -k containerd", "auditctl -w /etc/containerd -p wa -k containerd",
		fault.AuditRuleMissing, []string{"-w /etc/containerd "},
	}, {
		"SELinux's records are dropped",
		"auditctl -a" + dropSELinux, "auditctl -d" + dropSELinux,
		"AUDIT_EVENTS_DISCARDED", []string{"exclude"},
	}, {
		"auditing is switched off",
		"auditctl -e 0", "auditctl -e 1",
		fault.AuditDiscarded, []string{"auditing", "auditctl -e 1"},
	}, {
		"a file is newer than its service",
		"touch /etc/containerd/config.toml", "touch -r /var/lib/nodeagent /etc/containerd/config.toml",
		fault.RestartNeeded, []string{"containerd.service", "/etc/containerd/config.toml"},
	}, {
		"a unit is unmasked",
		"rm /etc/systemd/system/locksmithd.service", "ln -s /dev/null /etc/systemd/system/locksmithd.service",
		fault.UnitNotMasked, []string{"locksmithd.service"},
	}, {
		"the config is broken",
		"printf '" + withTypo + "' | install -D /dev/stdin " + layerFile, "rm " + layerFile,
		fault.ConfigInvalid, []string{layerFile + ":1:", "maxPodz"},
	},
}

// These stop services, so more than their cause is found, and they come last.
var outages = []drift{
	{
		"a flag overrides the kubelet",
		`sed -i 's/ARGS="/&--max-pods=9 /' /var/lib/kubelet/kubeadm-flags.env; systemctl restart kubelet`,
		"sed -i 's/--max-pods=9 //' /var/lib/kubelet/kubeadm-flags.env; systemctl stop kubelet",
		fault.KubeletOverridden, []string{"maxPods", "--max-pods in /var/lib/kubelet/kubeadm-flags.env"},
	}, {
		"containerd is stopped",
		"systemctl stop containerd", "",
		fault.ServiceDown, []string{"containerd.service", "inactive"},
	}, {
		"a disk is unmounted",
		"umount /var/lib/scratch", "",
		fault.MountMissing, []string{"/var/lib/scratch", "LUN 1"},
	},
}

func testVerifyHealthy(t *testing.T, n node) {
	r := decode[verify.Report](t, n, 0, "nodeagent verify --cis -o json")
	empty(t, "findings", withoutKeptGroups(r.Findings))
	empty(t, "skipped checks", r.Skipped)
	if len(r.CIS) == 0 {
		t.Error("there are no CIS checks")
	}
	// 4.3.1 is about kube-proxy, which the lab lacks.
	empty(t, "automated CIS checks that did not pass", slices.DeleteFunc(r.CIS, func(c verify.Check) bool {
		return !c.Automated || c.Result == verify.Pass || c.ID == "4.3.1" && c.Result == verify.NotChecked
	}))
}

// breakages need a joined node with auditd and two disks, and leave it broken.
func breakages(t *testing.T, n node) {
	for _, d := range drifts {
		n.Step(t, d.name, func(t *testing.T) {
			if findings := d.find(t, n); len(findings) != 1 {
				t.Errorf("got %d findings, want the cause alone: %+v", len(findings), findings)
			}
		})
	}
	n.Step(t, "the mirror has another password", func(t *testing.T) {
		n.changePasswordBehindItsBack(t)
		// The code depends on whether an earlier step has pulled the pause image.
		contains(t, "the diagnosis", fmt.Sprint(n.status(t, "--probe").Diagnosis), lab.RegistryHost+" refuses the credentials")
	})
	n.Step(t, "the mended node is healthy", func(t *testing.T) { testVerifyHealthy(t, n) })
	for _, d := range outages {
		n.Step(t, d.name, func(t *testing.T) { d.find(t, n) })
	}
}

// find breaks the node, checks that verify names the cause, and returns all findings.
func (d drift) find(t *testing.T, n node) []verify.Finding {
	t.Helper()
	n.mendWith(t, d.repair)
	n.Run(d.damage)
	exitCode := 3
	switch d.code {
	case fault.ConfigInvalid:
		exitCode = 2 // as for every command
	case fault.RestartNeeded:
		exitCode = 0 // a file's time makes only a warning
	}
	findings := n.findings(t, exitCode)
	if !slices.ContainsFunc(findings, func(f verify.Finding) bool {
		return f.Code == d.code && f.Fix != "" && hasAll(fmt.Sprint(f), d.cause)
	}) {
		t.Errorf("no finding %s has %q: %+v", d.code, d.cause, findings)
	}
	return findings
}
