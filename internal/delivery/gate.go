package delivery

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/systemd"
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

const (
	postKubeadmHook = systemd.Binary + " hook post-kubeadm"
	// cloud-init goes on after a failed kubeadm.
	postKubeadmIfJoined = "test -e " + facts.BootstrapSentinel + " && " + postKubeadmHook
)

// gateCommands do under cloud-init what kubeadm.service's drop-in does under Ignition. cloud-init joins
// all of runcmd into one shell script without set -e: so exit keeps kubeadm from running, what is exported
// reaches it, and a step that nodeagent will repeat may fail.
func gateCommands(p payload) []string { return append(startCommands(p), waitCommands()...) }

func startCommands(p payload) []string {
	var commands []string
	systemctl := func(verb string, units []string) {
		if len(units) > 0 {
			commands = append(commands, "systemctl "+verb+" "+shellWords(units))
		}
	}
	systemctl("mask --no-reload", p.masked)
	systemctl("enable --no-reload", p.enabled)
	commands = append(commands, "systemctl daemon-reload")
	systemctl("start --no-block", p.teleportUnits())
	systemctl("stop --no-block", p.masked)
	return append(commands,
		"systemctl start "+desired.Nodeagent+" || exit 1",
		"systemctl start --no-block "+desired.Containerd,
	)
}

func waitCommands() []string {
	return []string{
		systemd.Binary + " hook pre-kubeadm || exit 1",
		"if test -f " + paths.ProxyEnv + "; then set -a; . " + paths.ProxyEnv + "; set +a; fi",
	}
}

// teleportUnits start apart from nodeagent, because they are the way into a node on which it failed.
func (p *payload) teleportUnits() []string {
	return slices.DeleteFunc(slices.Clone(p.enabled), func(name string) bool { return !strings.HasPrefix(name, "teleport") })
}

// needsPostKubeadm reports whether the node gets its /etc/hosts entry after it has joined.
func (p *payload) needsPostKubeadm() bool { return p.in.Cluster.Private && p.in.Node.IsControlPlane() }

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !charset.Only(word, "-_.@:") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
