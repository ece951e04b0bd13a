package kubelet

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	manifestDir = "/etc/kubernetes/manifests" // where kubeadm puts a control plane's pods

	// fewPIDs is about what one pod with a few threaded programs uses.
	fewPIDs = 100
	// fewFiles is the usual limit of a program that has not asked for more.
	fewFiles = 1024
	// nodeGraceSeconds is how long the controller manager waits for a node's lease, by default before 1.32.
	nodeGraceSeconds = 40
)

// refuseUseless refuses the fields with which the kubelet starts, but no node can do its job.
func (r *renderer) refuseUseless(at diag.Report) {
	refuse := func(when bool, field, message, hint string) {
		if when && r.passed[field] != nil {
			r.refuseOrOmit(at.At(field), "%s", message).Hint = hint
			delete(r.passed, field)
		}
	}
	o := r.passed
	refuse(r.in.Node.IsControlPlane() && o.Text("staticPodPath") == "", "staticPodPath",
		"the kubelet would not start the API server and etcd, which kubeadm puts in "+manifestDir, "remove the field on a control plane")
	refuse(o.Int("podPidsLimit") == 1, "podPidsLimit",
		"a pod's pause container alone is one process, so no other could start", "use a limit such as 4096, or -1 for none")
	timeout, _ := time.ParseDuration(o.Text("runtimeRequestTimeout"))
	refuse(timeout < time.Second, "runtimeRequestTimeout", "containerd cannot start a pod in this time", "use one such as 2m")
}

// warnOfHarm names the fields that break something which a cluster usually relies on.
func (r *renderer) warnOfHarm(at diag.Report) {
	o := r.passed
	warn := func(when bool, field, effect, hint string) {
		if when && o.Get(field) != nil {
			at.At(strings.Split(field, ".")...).Warnf("%s", effect).Hint = hint
		}
	}
	const remove, noAPI = "remove the field", "kubectl logs, kubectl exec and metrics fail, because "
	pids := o.Int("podPidsLimit")
	warn(o.Is("registerNode", false), "registerNode", "the kubelet creates no Node, so kubeadm fails to join", remove+", unless something else creates the Node first")
	warn(r.in.Node.IsControlPlane() && path.Clean(o.Text("staticPodPath")) != manifestDir, "staticPodPath",
		"kubeadm puts the API server and etcd in "+manifestDir+", where the kubelet would not look", remove+" on a control plane")
	warn(o.Is("enableServer", false), "enableServer", noAPI+"the kubelet serves no API", remove)
	warn(o.Is("enableDebuggingHandlers", false), "enableDebuggingHandlers", "kubectl logs, exec and port-forward fail", remove)
	warn(isLoopback(o.Text("address")), "address", noAPI+"the API server cannot reach this address", remove)
	warn(o.Text("authentication.x509.clientCAFile") == "", "authentication.x509.clientCAFile", noAPI+"the kubelet trusts no client certificate", remove)
	warn(o.Is("authentication.webhook.enabled", false), "authentication.webhook.enabled", "metrics-server and Prometheus cannot log in with their tokens", remove)
	warn(o.Is("enableControllerAttachDetach", false), "enableControllerAttachDetach", "CSI volumes such as Azure disks are not attached", remove)
	warn(o.Is("cgroupsPerQOS", false), "cgroupsPerQOS", "pods get no systemd slice, which containerd's cgroup driver needs to start them", remove)
	warn(len(o.Strings("clusterDNS")) == 0, "clusterDNS", "pods cannot resolve the names of services", remove+" to keep kubeadm's value")
	warn(slices.ContainsFunc(o.Strings("clusterDNS"), isLoopback), "clusterDNS", "in a pod, a loopback address is the pod itself", "use the address of the DNS service, or a link-local one for a node's cache")
	warn(o.Text("clusterDomain") == "", "clusterDomain", "pods get no search path, so the short names of services do not resolve", remove+" to keep kubeadm's value")
	warn(o.Int("maxOpenFiles") < fewFiles, "maxOpenFiles", "the kubelet runs out of file descriptors after a few pods", remove)
	for _, field := range []string{"port", "readOnlyPort"} {
		owner := r.portOwner(o.Int(field))
		warn(owner != "", field, owner+" listens on this port, and only one of the two can", "choose another port")
	}
	warn(o.Text("resolvConf") == "/run/systemd/resolve/stub-resolv.conf", "resolvConf",
		"this file names a resolver on the node's loopback address, which pods cannot reach", "use /run/systemd/resolve/resolv.conf")
	warn(0 < pids && pids < fewPIDs, "podPidsLimit", "threads count too, so most pods fail with so few processes", "use a limit such as 4096, or -1 for none")
	warn(o.Int("oomScoreAdj") >= 0, "oomScoreAdj", "when memory runs out, the kernel may kill the kubelet before a pod", remove)
	warn(o.Int("nodeLeaseDurationSeconds")/4 >= nodeGraceSeconds, "nodeLeaseDurationSeconds",
		"the lease is renewed after a quarter of this time, so the Node turns NotReady in between", remove+", or raise the controller manager's --node-monitor-grace-period")
}

func isLoopback(address string) bool {
	ip, _ := netip.ParseAddr(address)
	return ip.IsLoopback()
}

// portOwner names the program that has a port on a kubeadm node, or returns "".
func (r *renderer) portOwner(port int64) string {
	everywhere := map[int64]string{22: "sshd", 10249: "kube-proxy", 10256: "kube-proxy"}
	controlPlane := map[int64]string{2379: "etcd", 2380: "etcd", 2381: "etcd", 6443: "the API server", 10257: "the controller manager", 10259: "the scheduler"}
	if r.in.Node.IsControlPlane() {
		return cmp.Or(everywhere[port], controlPlane[port])
	}
	return everywhere[port]
}

func (r *renderer) warnOfMissingFiles(at diag.Report) {
	f := r.in.Facts
	for _, field := range kubeletapi.StartFiles() {
		name := r.passed.Text(field)
		fromKubeadm := !f.Joined && strings.HasPrefix(name, "/etc/kubernetes/pki/")
		if f.Live && path.IsAbs(name) && !fromKubeadm && !f.Exists(path.Clean(name)) {
			at.At(strings.Split(field, ".")...).Warnf("%s does not exist, and the kubelet does not start without it", name).
				Hintf("deliver that file, or remove the field")
		}
	}
}
