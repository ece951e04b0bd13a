//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

func (n node) status(t *testing.T, flags string) status.Report {
	t.Helper()
	return decode[status.Report](t, n, 0, "nodeagent status -o json "+flags)
}

// diagnoses fails unless status names this as the first broken link.
func (n node) diagnoses(t *testing.T, flags string, code fault.Code, cause ...string) {
	t.Helper()
	if d := n.status(t, flags).Diagnosis; d == nil || d.Code != code || d.Fix == "" || !hasAll(d.Cause, cause) {
		t.Errorf("diagnosis: got %+v, want %s with %q", d, code, cause)
	}
}

func testStatusHealthy(t *testing.T, n node) {
	r := n.status(t, "--probe")
	if !r.Joined || r.Diagnosis != nil || r.Teleport.State != "ok" || len(r.Probes) == 0 {
		t.Errorf("got %+v with the diagnosis %+v, want a healthy node", r, r.Diagnosis)
	}
}

func (n node) changePasswordBehindItsBack(t *testing.T) {
	n.Registry.SetPassword("unknown-to-the-node")
	t.Cleanup(func() { n.Registry.SetPassword(lab.RegistryPassword) })
}

// testFailedJoin gives kubeadm a token that has expired, and then breaks each earlier link in turn.
func testFailedJoin(t *testing.T, n node) {
	const expired = "oldtok.fedcba9876543210"
	n.mendWith(t, "mv /etc/kubeadm.good /etc/kubeadm.yml")
	n.Run(`cp /etc/kubeadm.yml /etc/kubeadm.good
		sed -i -e 's/` + lab.JoinToken + `/` + expired + `/' -e 's/^discovery:/timeouts: {discovery: 3s}\n&/' /etc/kubeadm.yml`)
	n.retryBoot()

	n.Step(t, "its cause reaches the console by itself", func(t *testing.T) {
		n.waitJoinWatched()
		contains(t, "the console", strings.Join(n.failures(fault.TokenInvalid), "\n"), "oldtok")
		lacks(t, "the console", n.Console(), expired)
	})
	n.Step(t, "bad join token", func(t *testing.T) { n.diagnoses(t, "", fault.TokenInvalid, "oldtok") })
	n.Step(t, "wrong clock", func(t *testing.T) {
		t.Cleanup(func() { n.Run(fmt.Sprintf("date -s @%d", time.Now().Unix())) })
		n.Run("date -s '3 days ago'")
		n.diagnoses(t, "", fault.ClockWrong, "behind")
	})
	n.Step(t, "API server refuses", func(t *testing.T) {
		const rule = " OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset"
		n.mendWith(t, "iptables -D"+rule)
		n.Run("iptables -A" + rule)
		n.diagnoses(t, "", fault.APIUnreachable, lab.APIEndpoint)
	})
	n.Step(t, "API server's name does not resolve", func(t *testing.T) {
		n.mendWith(t, "sed -i s/gone.lab.test/api.lab.test/ /etc/hosts")
		n.Run("sed -i s/api.lab.test/gone.lab.test/ /etc/hosts")
		n.diagnoses(t, "", fault.APIDNS, "api.lab.test")
	})
	n.Step(t, "pause image cannot be pulled", func(t *testing.T) {
		n.changePasswordBehindItsBack(t)
		n.diagnoses(t, "", fault.PauseImage, "images.lab.test/pause:3.9", "401")
	})
	n.Step(t, "empty Teleport token", func(t *testing.T) {
		n.mendWith(t, "echo "+teleportToken+" | tee "+tokenFile+" /etc/teleport-join-token")
		n.Run("truncate -s 0 " + tokenFile + " /etc/teleport-join-token")
		teleport := n.status(t, "").Teleport
		equal(t, "state", teleport.State, status.Degraded)
		contains(t, "reason", teleport.Reason, "token", "empty")
	})

	n.Run("systemctl stop containerd")
	n.Step(t, "containerd is stopped", func(t *testing.T) { n.diagnoses(t, "", fault.ContainerdDown, "inactive") })
	n.Step(t, "bundle holds no secret", func(t *testing.T) { testBundle(t, n, expired) })
}

// waitJoinWatched waits until nodeagent has said all that it will about the join.
func (n node) waitJoinWatched() {
	n.WaitFor(`[ "$(systemctl show --value -p ActiveState -p Job nodeagent-watch-join | xargs)" = inactive ]`)
}

func testBundle(t *testing.T, n node, joinToken string) {
	_, joinSecret, _ := strings.Cut(joinToken, ".")
	basicAuth := base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser + ":" + lab.RegistryPassword))
	secrets := []string{lab.RegistryPassword, basicAuth, teleportToken, joinSecret}
	// A unit's log gets every secret too, as from a careless preKubeadmCommand.
	n.Run("systemd-run --wait --quiet --unit nodeagent-careless echo careless " + strings.Join(secrets, " ") + "; journalctl --sync")

	n.Run("nodeagent bundle --file /run/bundle.tar.gz")
	contains(t, "the bundle's index", n.Run("tar -tzf /run/bundle.tar.gz"), "status.json", "verify.json", "logs/kubeadm.log", "containerd/config.toml")
	content := n.Run("tar -xzOf /run/bundle.tar.gz")
	contains(t, "the bundle", content, string(fault.ContainerdDown), "[preflight]", "careless", lab.RegistryHost)
	lacks(t, "the bundle", content, secrets...)
}
