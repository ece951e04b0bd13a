//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	layerFile     = "/etc/nodeagent/config.d/50-step.yaml"
	kubeletDropIn = "/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf"
)

// node is a guest in its lab, as an operator works with it.
type node struct {
	*lab.Lab
	*lab.Guest
}

// waitReady waits until the kubelet of this boot is Ready and nodeagent has settled what the boot changed.
func (n node) waitReady() lab.Node {
	object := n.Cluster.WaitNode(n.Guest)
	n.waitSettled()
	return object
}

func (n node) waitSettled() {
	n.WaitBooted()
	n.WaitFor("! systemctl is-active --quiet nodeagent-confirm")
}

// decode runs a script that must exit with the code given, and print JSON.
func decode[T any](t *testing.T, n node, exitCode int, script string) T {
	t.Helper()
	var value T
	result := n.Try(script)
	if result.ExitCode != exitCode {
		t.Fatalf("%s: exit status %d, want %d\n%s%s", script, result.ExitCode, exitCode, result.Stdout, result.Stderr)
	}
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, result.Stdout, result.Stderr)
	}
	return value
}

// nodeagent runs plan, apply or rollback, which must succeed.
func (n node) nodeagent(t *testing.T, command string) report.Run {
	t.Helper()
	return decode[report.Run](t, n, 0, "nodeagent "+command+" -o json")
}

// lastRun is the report of this boot's last run.
func (n node) lastRun(t *testing.T) report.Run {
	t.Helper()
	return decode[report.Run](t, n, 0, "cat "+report.ThisBoot)
}

func (n node) putLayer(layer string) { n.Put(lab.File{Path: layerFile, Content: layer}) }

// layer adds to the node's config until the step ends, and then applies the config without it.
func (n node) layer(t *testing.T, layer string) {
	t.Helper()
	n.putLayer(layer)
	n.mendWith(t, "rm -f "+layerFile+"; nodeagent apply")
}

// mendWith runs a script when the step ends, however it ends.
func (n node) mendWith(t *testing.T, script string) { t.Cleanup(func() { n.Run(script) }) }

func (n node) property(unit, name string) string {
	return n.Run("systemctl show --value -p " + name + " " + unit)
}

// program is the file that the unit's main process runs.
func (n node) program(unit string) string {
	return n.Run("readlink /proc/" + n.property(unit, "MainPID") + "/exe")
}

// bootedCleanly fails if systemd or nodeagent had anything to complain of in this boot.
func (n node) bootedCleanly(t *testing.T) {
	t.Helper()
	n.nothingFailed(t)
	lacks(t, "the console", n.Console(), "nodeagent: ")
}

// nothingFailed allows what nodeagent says on the console when a join is slow.
func (n node) nothingFailed(t *testing.T) {
	t.Helper()
	empty(t, "failed units", n.WaitBooted())
	empty(t, "warnings", n.lastRun(t).Warnings)
	n.noOrderingCycle(t)
}

// invocations changes whenever one of the node's services restarts.
func (n node) invocations() string {
	return n.Run("systemctl show -p Id,InvocationID containerd kubelet teleport | paste -s")
}

// writes changes whenever something is written under the directories, even the same bytes.
func (n node) writes(dirs string) string {
	return n.Run("find " + dirs + ` ! -type d -printf '%p %i %m %C@\n' | sort`)
}

// failures returns the coded lines that the serial console has shown.
func (n node) failures(code fault.Code) []string {
	return linesWith(n.Console(), "nodeagent: "+string(code)+": ")
}

// keptRunning fails unless the pod still has the container that it had, and its process lives.
func (n node) keptRunning(t *testing.T, name string, before lab.Pod) {
	t.Helper()
	was := before.Status.ContainerStatuses[0]
	equal(t, "the pod's container", n.Cluster.WaitPod(name).Status.ContainerStatuses[0], was)
	id := strings.TrimPrefix(was.ContainerID, "containerd://")
	n.Run("grep -q . /sys/fs/cgroup/kubepods.slice/*/*/cri-containerd-" + id + ".scope/cgroup.procs")
}

// runPod runs a pod until the step ends.
func (n node) runPod(t *testing.T, name, image string) lab.Pod {
	t.Helper()
	n.Cluster.CreatePod(name, image)
	t.Cleanup(func() { n.Cluster.DeletePod(name) })
	return n.Cluster.WaitPod(name)
}

// pulls runs a pod, and fails unless its image came through the mirror, with the mirror's present password.
func (n node) pulls(t *testing.T, name string) {
	t.Helper()
	n.runPod(t, name, "images.lab.test/"+name+":1")
	for _, r := range n.Registry.Requests() {
		if r.Authorized && r.Upstream == "images.lab.test" && strings.HasPrefix(r.Path, "/v2/"+name+"/") {
			return
		}
	}
	t.Errorf("no authorized pull of %s through the mirror: %+v", name, n.Registry.Requests())
}

// changed lists a run's changes of the kinds given.
func changed(run report.Run, kinds ...string) []string {
	var names []string
	for _, c := range run.Changes {
		if slices.Contains(kinds, string(c.Kind)) {
			names = append(names, c.Name)
		}
	}
	return names
}

// said is everything that a run tells the operator beside its changes.
func said(run report.Run) string { return fmt.Sprint(run.Problems, run.Warnings, run.Notes) }

func errorCode(run report.Run) fault.Code {
	if run.Error == nil {
		return ""
	}
	return run.Error.Code
}
