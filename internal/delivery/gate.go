package delivery

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const gatePath = "/etc/nodeagent/gate.sh"

// gateCommand relies on no file of ours, so it still stops kubeadm when all of them are gone.
func gateCommand() string { return requireFile(gatePath) + "; . " + gatePath }

func requireFile(path string) string {
	return "test -f " + path + ` || { echo "nodeagent: ` + string(fault.NotDelivered) + ": " + path +
		` is missing from the bootstrap data" | tee /dev/console; exit 1; }`
}

// gateScript is sourced by Cluster API's script: bash with set -e under Ignition, and sh without it under cloud-init.
// Under Ignition systemd has run nodeagent by then.
func gateScript(p payload) []byte {
	lines := []string{
		requireFile(ListPath),
		"while read -r nodeagent_file; do",
		"test -f $nodeagent_file" + partSuffix + "1 || " + requireFile("$nodeagent_file"),
		"done <" + ListPath,
		"if ! systemctl is-active --quiet " + desired.Nodeagent + "; then",
	}
	lines = append(append(lines, startCommands(p)...), "fi")
	return []byte(strings.Join(append(lines, waitCommands()...), "\n") + "\n")
}
