//go:build conformance

package delivery_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const unitsLayer = "/etc/nodeagent/config.d/90-units.yaml"

func shipper(unitLines, installLines string) string {
	return "[Unit]\n" + unitLines + "\n[Service]\nExecStart=/usr/bin/test 1\n[Install]\n" + installLines + "\n"
}

func unitsConfig(text string) string {
	return fmt.Sprintf("units: {shipper.service: {enabled: true, content: %q}}\n", text)
}

func TestUnitsAreEnabledAsSystemctlDoes(t *testing.T) {
	text := shipper("", "WantedBy=basic.target\nWantedBy=\nWantedBy=multi-user.target \\\n timers.target\nRequiredBy=kubelet.service")
	links := func(root string) []string {
		names, err := filepath.Glob(root + unitDir + "*/shipper.service")
		must(t, err)
		return strings.Fields(strings.ReplaceAll(strings.Join(names, " "), root, ""))
	}
	theirs := t.TempDir()
	write(t, theirs+unitDir+"shipper.service", 0o644, text)
	run(t, nil, "systemctl", "--root", theirs, "enable", "shipper.service")

	root, _ := provisioned(t, configs[0])
	addImage(t, root)
	write(t, root+unitsLayer, 0o600, unitsConfig(text))
	apply(t, root)
	if got, want := links(root), links(theirs); len(want) != 3 || !slices.Equal(got, want) {
		t.Errorf("links %q, but systemctl makes %q", got, want)
	}

	for layer, want := range map[string]string{"units: {oem-cloudinit.service: {enabled: false}}": "disabled", "{}": "enabled"} {
		write(t, root+unitsLayer, 0o600, layer)
		apply(t, root)
		// It exits with 1 for a unit that is disabled.
		if got, _ := exec.Command("systemctl", "--root", root, "is-enabled", "oem-cloudinit.service").Output(); string(got) != want+"\n" {
			t.Errorf("with %s the image's unit is %s", layer, got)
		}
	}
}

func TestOrderingCyclesAreSystemds(t *testing.T) {
	root, _ := provisioned(t, configs[0])
	addImage(t, root)
	apply(t, root)
	write(t, root+unitDir+"shipper.service", 0o644, shipper("", "WantedBy=multi-user.target"))
	run(t, nil, "systemctl", "--root", root, "enable", "shipper.service")

	boot := []string{"sysinit.target", "nodeagent.service", "containerd.service", "kubelet.service", "kubeadm.service", "multi-user.target"}
	cycles := 0
	for _, after := range boot {
		for _, before := range boot {
			text := shipper("After="+after+"\nBefore="+before, "WantedBy=multi-user.target")
			write(t, root+unitDir+"shipper.service", 0o644, text)
			found := strings.Contains(verify(t, root), "ordering cycle")
			config := write(t, root+"/try.yaml", 0o600, "apiVersion: nodeagent/v1\nkind: NodeConfig\n"+unitsConfig(text))
			out, _ := exec.Command(nodeagent(t), "validate", "--root", root, config).CombinedOutput()
			if refused := strings.Contains(string(out), "would wait for itself"); refused != found {
				t.Errorf("After=%s Before=%s: systemd finds a cycle: %v; validate says: %s", after, before, found, out)
			}
			if found {
				cycles++
			}
		}
	}
	t.Logf("%d of %d orders are cycles", cycles, len(boot)*len(boot))
	if cycles == 0 {
		t.Error("systemd finds no cycle at all")
	}
}
