//go:build linux

package lab

import "fmt"

const (
	// GPU is the resource that the device plugin offers, and the kind of its CDI device.
	GPU = "lab.test/gpu"
	// GPUNode is where a container has the device, if containerd has injected it. Behind it is /dev/zero.
	GPUNode = "/dev/labgpu0"
)

// StartDevicePlugin offers one [GPU] to the running kubelet, and waits until the Node has it. A kubelet that
// restarts forgets the plugin.
func (g *Guest) StartDevicePlugin() {
	g.t.Helper()
	g.Put(File{Path: "/run/cdi/lab.json", Content: fmt.Sprintf(`{"cdiVersion": "0.5.0", "kind": %q, "devices": [
		{"name": "0", "containerEdits": {"deviceNodes": [{"path": %q, "hostPath": "/dev/zero"}]}}]}`, GPU, GPUNode)})
	g.Run("systemctl stop lab-device-plugin || true; systemd-run --quiet --collect --unit lab-device-plugin /usr/lib/lab/deviceplugin " + GPU)
	Eventually(g.t, patience, "the Node to have a GPU", func() error {
		node, err := g.lab.Cluster.Node()
		if err == nil && node.Status.Allocatable.GPUs != "1" {
			err = fmt.Errorf("it has %+v", node.Status.Allocatable)
		}
		return err
	})
}
