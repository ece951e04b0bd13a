//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

// surveyScript describes a node without asking nodeagent, one fact on each line.
const surveyScript = `
say() { sed "s|^|$1: |"; }
{
find /etc /opt/bin -printf '%p %y %m %u:%g %l\n' | say path
find /etc -type f -exec md5sum {} + | awk '{ print $2, $1 }' | say content
find / /mnt /opt /var /var/lib /var/log /var/lib/nodeagent /var/lib/kubelet -mindepth 1 -maxdepth 1 -printf '%p %y %m\n' | say path
findmnt -rn -t ext4,xfs,hugetlbfs -o TARGET | say mount
awk '/^md/ { print $4 }' /proc/mdstat 2>/dev/null | say array || true
awk 'NR > 1 { print $1 }' /proc/swaps | say swap
grep -r . /sys/kernel/mm/hugepages/*/nr_hugepages /sys/kernel/mm/transparent_hugepage/{enabled,defrag} | say kernel
sysctl -a -r '^vm\.' | say sysctl
modprobe -n -v sctp | tail -1 | say sctp
systemctl list-units --plain --no-legend --state=running,listening,failed -t service,socket | cut -d' ' -f1 | say unit
ss -ltnH | awk '$4 ~ /:(22|1338)$/ { print $4 }' | say port
chronyc -c -N sources -a | cut -d, -f3 | say 'time source'
ps -o comm=,ni= -C systemd-journal | say nice
} | sort -u`

// ownFacts are those in which any two nodes differ, or a first boot and a later one. Then come the kubelet's
// records of its pods, and what Ignition has written for the binary's download and Teleport's CA.
var ownFacts = regexp.MustCompile(`^content: /etc/(machine-id|kubernetes/kubelet.conf) |^sysctl: vm.(stat_refresh|user_reserve_kbytes|admin_reserve_kbytes) ` +
	`|^path: /var/lib/kubelet/\w+_pods_state |^content: /etc/nodeagent/(delivered|fetch.env|fetch.sh) |^path: /etc/systemd/system/teleport.service.d d `)

func (n node) survey() []string {
	return slices.DeleteFunc(strings.Split(n.Run(surveyScript), "\n"), ownFacts.MatchString)
}

// plainNode is what remains of a guest that never had the keys of withEverything.
type plainNode struct {
	config string
	facts  []string
	object lab.Node
}

// bootPlainNode also shows that the checks of TestWholeNode would fail without their keys.
func bootPlainNode(t *testing.T, l *lab.Lab, disks []lab.Disk) plainNode {
	n := bootOnAzure(t, l, disks)
	plain := plainNode{object: n.waitReady(), config: n.Try("cat " + configFile).Stdout, facts: n.survey()}
	n.Step(t, "without the keys", func(t *testing.T) {
		n.bootedCleanly(t)
		equal(t, "whether Teleport trusted its proxy", n.TeleportStarts()[0].TrustsProxy, false)
		contains(t, "the registry's answer to a preKubeadmCommand", n.Run("cat /run/registry-answer"), "certificate")
		equal(t, "whether port 22 is open", sshAnswers(), true)
		n.Run("modprobe sctp")
		contains(t, "the facts", strings.Join(plain.facts, "\n"), "time source: PHC0", "enabled:[always]", "nice: systemd-journal   0")
	})
	n.PowerCut()
	l.Cluster.DeleteNode()
	return plain
}

// differences lists the facts that only this node has, with "+", and those that it lacks, with "-".
func (p plainNode) differences(n node) (lines []string) {
	facts := n.survey()
	for _, fact := range facts {
		if !slices.Contains(p.facts, fact) {
			lines = append(lines, "+ "+fact)
		}
	}
	for _, fact := range p.facts {
		if !slices.Contains(facts, fact) {
			lines = append(lines, "- "+fact)
		}
	}
	return lines
}

// untilReboot are the differences that may outlast an apply, each with the words by which plan must announce that.
var untilReboot = map[string]string{
	"mount: /var/lib/containerd":   "/var/lib/containerd",
	"mount: /var/lib/kubelet/pods": "/var/lib/kubelet/pods",
	"mount: /var/log/pods":         "/var/log/pods",
	"array: raid0":                 "keep their array",
}

func testKeysDropped(t *testing.T, n node, plain plainNode) {
	n.Put(lab.File{Path: configFile, Content: plain.config, Mode: 0o600})
	n.Run("rm " + shipperTokenFile) // the bootstrap data brought it

	n.Step(t, "plan names what is left until a reboot", func(t *testing.T) {
		plan := n.Run("nodeagent plan 2>&1")
		announced := strings.Join(linesWith(plan, "boot"), "\n")
		empty(t, "warnings", n.nodeagent(t, "apply").Warnings)
		n.reportEnded()
		object, err := n.Cluster.Node()
		must(t, err)
		lacks(t, "the Node", fmt.Sprint(object), "nodeagent.io/", "NodeagentProblem")
		for _, difference := range plain.differences(n) {
			if words, ok := untilReboot[difference[2:]]; !ok || !strings.Contains(announced, words) {
				t.Errorf("plan did not announce %s", difference)
			}
		}
		equal(t, "whether port 22 is open", sshAnswers(), true)
	})
	n.Step(t, "only the unused array is left after it", func(t *testing.T) {
		n.Reboot()
		object := n.waitReady()
		n.bootedCleanly(t)
		// udev assembles the array that plan has announced.
		equal(t, "differences from a node that never had the keys", plain.differences(n), []string{"+ array: raid0"})
		equal(t, "allocatable memory and huge pages",
			[]string{object.Status.Allocatable.Memory, object.Status.Allocatable.HugePages2Mi},
			[]string{plain.object.Status.Allocatable.Memory, "0"})
		empty(t, "findings", n.findings(t, 0))
		n.pulls(t, "plain")
	})
}
