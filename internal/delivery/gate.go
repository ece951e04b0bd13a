package delivery

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/fault"
)

const (
	gatePath = "/etc/nodeagent/gate.sh"
	gateTest = "test -f " + gatePath

	// gateCommand does not rely on any file of ours, so it still stops kubeadm when all of them are gone.
	gateCommand = gateTest + " || { echo 'nodeagent: " + string(fault.NotDelivered) + ": " + gatePath + missing + "'" + toConsole +
		"; exit 1; }; . " + gatePath

	missing   = " is missing from the bootstrap data"
	toConsole = " | tee /dev/console"
)

// gateScript is sourced by Cluster API's script: bash with set -e under Ignition, and sh without it under cloud-init.
// Under Ignition systemd has run nodeagent by then.
func gateScript(p payload) []byte {
	check := `while read -r nodeagent_file; do
test -e "$nodeagent_file" || test -e "$nodeagent_file` + partSuffix + `1" ||
{ echo "nodeagent: ` + string(fault.NotDelivered) + `: $nodeagent_file` + missing + `"` + toConsole + `; exit 1; }
done <` + ListPath + ` || exit 1`

	lines := []string{check, "if ! systemctl is-active --quiet " + desired.Nodeagent + "; then"}
	lines = append(append(lines, startCommands(p)...), "fi")
	return []byte(strings.Join(append(lines, waitCommands()...), "\n") + "\n")
}
