//go:build linux

package lab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	nodePath = "/api/v1/nodes/" + NodeName
	podsPath = "/api/v1/namespaces/default/pods"
	// patience bounds each wait on the guest. It is generous because emulation is slow under load.
	patience = 4 * time.Minute
)

// Node is the part of the guest's Node object that tests look at.
type Node struct {
	Metadata struct{ Labels, Annotations map[string]string }
	Spec     struct{ Taints []Taint }
	Status   struct {
		Capacity, Allocatable Resources
		Conditions            []struct{ Type, Status, Reason, Message string }
		NodeInfo              struct{ BootID, KubeletVersion, ContainerRuntimeVersion string }
	}
}

// Resources are quantities as Kubernetes prints them.
type Resources struct {
	CPU, Memory, Pods string
	// GPUs are those of [Guest.StartDevicePlugin].
	GPUs             string `json:"lab.test/gpu"`
	EphemeralStorage string `json:"ephemeral-storage"`
	HugePages2Mi     string `json:"hugepages-2Mi"`
}

// Taint is a node's taint.
type Taint struct{ Key, Value, Effect string }

// String spells the taint as the kubelet's flag does.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// Pod is the part of a Pod object that tests look at.
type Pod struct {
	Status struct {
		Phase, Message    string
		ContainerStatuses []struct {
			ContainerID  string
			RestartCount int
			State        struct {
				Running *struct{ StartedAt time.Time }
				Waiting struct{ Reason, Message string }
			}
		}
	}
}

// Node returns the guest's Node, or an error if it has not registered.
func (c *Cluster) Node() (Node, error) {
	var node Node
	err := c.Do(http.MethodGet, nodePath, "", &node)
	return node, err
}

// WaitNode returns the Node once the kubelet of the guest's current boot has reported Ready.
func (c *Cluster) WaitNode(g *Guest) Node {
	c.t.Helper()
	bootID := g.Run("cat /proc/sys/kernel/random/boot_id")
	var node Node
	Eventually(c.t, patience, "a Ready node", func() (err error) {
		if node, err = c.Node(); err != nil {
			return err
		}
		if node.Status.NodeInfo.BootID != bootID {
			return fmt.Errorf("its status is from boot %s", node.Status.NodeInfo.BootID)
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == "Ready" && condition.Status == "True" {
				return nil
			}
		}
		return fmt.Errorf("its conditions are %+v", node.Status.Conditions)
	})
	return node
}

// DeleteNode removes the guest's Node, so that another guest can join.
func (c *Cluster) DeleteNode() {
	c.t.Helper()
	must(c.t, c.Do(http.MethodDelete, nodePath, "", nil))
}

// KubeletHealth returns nil if the kubelet's /healthz answers that it is healthy.
func (c *Cluster) KubeletHealth() error {
	return c.Do(http.MethodGet, nodePath+"/proxy/healthz", "", nil)
}

// Configz decodes the running kubelet's effective KubeletConfiguration into out.
func (c *Cluster) Configz(out any) {
	c.t.Helper()
	Eventually(c.t, patience, "the kubelet's /configz", func() error {
		return c.Do(http.MethodGet, nodePath+"/proxy/configz", "", &struct{ KubeletConfig any }{out})
	})
}

// PodOptions are what a pod has beyond its image.
type PodOptions struct {
	// EmptyDir is where the container has such a volume.
	EmptyDir string
	// Limits are the container's, by resource.
	Limits map[string]string
	// Handler is the runtime to ask containerd for, through a new RuntimeClass of the pod's name.
	Handler string
}

// CreatePod puts a pod on the guest, on its network. The image is pulled even if it is present.
func (c *Cluster) CreatePod(name, image string) {
	c.t.Helper()
	c.CreatePodWith(name, image, PodOptions{})
}

// CreatePodWith is CreatePod with options.
func (c *Cluster) CreatePodWith(name, image string, options PodOptions) {
	c.t.Helper()
	limits, err := json.Marshal(options.Limits)
	must(c.t, err)
	pod := fmt.Sprintf(`
metadata: {name: %q}
spec:
  nodeName: %s
  hostNetwork: true
  dnsPolicy: Default
  enableServiceLinks: false
  terminationGracePeriodSeconds: 1
  tolerations: [{operator: Exists}]
  containers:
  - name: main
    image: %q
    imagePullPolicy: Always
    resources: {limits: %s}
`, name, NodeName, image, limits)
	if options.EmptyDir != "" {
		pod += fmt.Sprintf("    volumeMounts: [{name: scratch, mountPath: %q}]\n  volumes: [{name: scratch, emptyDir: {}}]\n", options.EmptyDir)
	}
	if options.Handler != "" {
		class := fmt.Sprintf("metadata: {name: %q}\nhandler: %q\n", name, options.Handler)
		must(c.t, c.Do(http.MethodPost, "/apis/node.k8s.io/v1/runtimeclasses", class, nil))
		pod += fmt.Sprintf("  runtimeClassName: %q\n", name)
	}
	must(c.t, c.Do(http.MethodPost, podsPath, pod, nil))
}

// DeletePod removes a pod from the API server at once. The kubelet stops it in its own time.
func (c *Cluster) DeletePod(name string) {
	c.t.Helper()
	must(c.t, c.Do(http.MethodDelete, podsPath+"/"+name+"?gracePeriodSeconds=0", "", nil))
}

// Pod returns a pod as it is now.
func (c *Cluster) Pod(name string) Pod {
	c.t.Helper()
	var pod Pod
	must(c.t, c.Do(http.MethodGet, podsPath+"/"+name, "", &pod))
	return pod
}

// RunPod creates a pod and returns it once its container runs.
func (c *Cluster) RunPod(name, image string) Pod {
	c.t.Helper()
	c.CreatePod(name, image)
	return c.WaitPod(name)
}

// WaitPod returns a pod once its container runs.
func (c *Cluster) WaitPod(name string) Pod {
	c.t.Helper()
	var pod Pod
	Eventually(c.t, patience, "pod "+name+" to run", func() error {
		pod = c.Pod(name)
		if containers := pod.Status.ContainerStatuses; len(containers) == 0 || containers[0].State.Running == nil {
			return fmt.Errorf("its status is %+v", pod.Status)
		}
		return nil
	})
	return pod
}
