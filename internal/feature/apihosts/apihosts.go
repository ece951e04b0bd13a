// Package apihosts points a private cluster's control planes at their own API server, because Azure's
// internal load balancer cannot reach the VM that calls it.
package apihosts

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/hostsfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/route"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const (
	loopback = "127.0.0.1"
	// adminKubeconfig outlasts kubeadm's config, and names the cluster's endpoint. A control plane's
	// kubelet.conf may name the node's own address instead.
	adminKubeconfig = "/etc/kubernetes/admin.conf"
)

// Needs names the other people's files that Render looks at.
func Needs() facts.Needs {
	return facts.Needs{
		Read:  append(facts.KubeadmConfigs(), adminKubeconfig, facts.KubeletKubeconfig, desired.HostsFile),
		Exist: []string{facts.BootstrapSentinel},
	}
}

// Applies reports whether the node is one that gets /etc/hosts lines.
func Applies(c spec.Cluster, n spec.Node) bool { return c.Private && n.IsControlPlane() }

// Render adds the /etc/hosts lines to out once they are due. The report points at the cluster section.
func Render(in feature.Input, out *desired.State, r diag.Report) {
	if !Applies(in.Cluster, in.Node) || in.Facts.Offline {
		return
	}
	r = r.At("private")
	config := kubeadm.ReadConfig(nodefiles.List(in.Facts.Files))
	hasConfig := config.Path != ""
	names := apiNames(in.Cluster, config, in.Facts)
	if len(names) == 0 {
		if hasConfig || in.Facts.Joined {
			r.Warnf("kubeadm's files give the API server no name, so %s gets no line for it", desired.HostsFile).
				Hintf("give the cluster's controlPlaneEndpoint a name, or set cluster.apiEndpoint to one")
		} else {
			r.Notef("%s gets a line for the API server once kubeadm's config names it", desired.HostsFile)
		}
		return
	}
	// The node that founds the cluster needs the lines from the start. A joining node must reach the other
	// control planes under these names until kubeadm is done, which is well after it has written kubelet.conf.
	hosts, _ := in.Facts.File(desired.HostsFile)
	joinDone := in.Facts.Exists(facts.BootstrapSentinel) || !hasConfig || len(ourNames(hosts)) > 0 || hasEntry(hosts, names[0])
	due := config.Init || in.Facts.Joined && joinDone
	for _, name := range names {
		line := loopback + " " + name
		if due {
			out.Hosts = append(out.Hosts, line)
		} else {
			r.Notef("%s gets %q once this control plane has joined", desired.HostsFile, line)
		}
		if route.Proxy(in.Proxy, "https", name) != nil {
			r.Warnf("kubeadm and the kubelet reach %s through the proxy, which does not read this node's %s", name, desired.HostsFile).
				Hintf("add that name to proxy.noProxy")
		}
	}
}

// apiNames returns the name that kubeadm uses, and that of cluster.apiEndpoint.
func apiNames(c spec.Cluster, config kubeadm.Config, f facts.Facts) []string {
	configured := namesOf(c.APIEndpoint)
	endpoints := []string{config.Endpoint}
	for _, path := range []string{adminKubeconfig, facts.KubeletKubeconfig} {
		content, _ := f.File(path)
		endpoints = append(endpoints, kubeadm.ParseKubeconfig(content).Endpoint)
	}
	if used := namesOf(endpoints...); len(used) > 0 {
		return slices.Compact(append(used[:1], configured...))
	}
	if len(configured) > 0 {
		return configured
	}
	// A name that kubeadm's files once gave is better than a guess.
	if hosts, _ := f.File(desired.HostsFile); f.Joined && len(ourNames(hosts)) > 0 {
		return ourNames(hosts)
	}
	return namesOf("apiserver." + c.Name + "." + c.BaseDomain)
}

// namesOf passes over addresses, and over placeholders that a preKubeadmCommand has yet to fill in.
func namesOf(endpoints ...string) []string {
	var names []string
	for _, endpoint := range endpoints {
		if host, _, _ := netname.Split(endpoint); netname.IsName(host) && host != "localhost" {
			names = append(names, host)
		}
	}
	return names
}

// ourNames returns the names in the lines that nodeagent wrote.
func ourNames(hosts []byte) []string {
	var names []string
	for line := range strings.SplitSeq(string(hosts), "\n") {
		if entry, ours := strings.CutSuffix(line, desired.HostsMark); ours {
			names = append(names, namesOf(strings.TrimPrefix(entry, loopback+" "))...)
		}
	}
	return names
}

func hasEntry(hosts []byte, name string) bool {
	for line := range strings.Lines(string(hosts)) {
		if hostsfile.Address(line, name) == loopback {
			return true
		}
	}
	return false
}
