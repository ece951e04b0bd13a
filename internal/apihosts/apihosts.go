// Package apihosts points a private cluster's control planes at their own API server, because Azure's
// internal load balancer cannot reach the VM that calls it.
package apihosts

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/netname"
	"github.com/nodeagent/nodeagent/internal/spec"
	"github.com/nodeagent/nodeagent/internal/yamldoc"
)

const (
	hostsFile = "/etc/hosts"
	loopback  = "127.0.0.1"
)

// Needs names the other people's files that Render looks at.
func Needs() facts.Needs {
	return facts.Needs{Read: append(facts.KubeadmConfigs(), hostsFile), Exist: []string{facts.BootstrapSentinel}}
}

// Render adds the /etc/hosts line to out once it is due. The report points at the cluster section.
func Render(in feature.Input, out *desired.State, r diag.Report) {
	if !in.Cluster.Private || !in.Node.IsControlPlane() {
		return
	}
	name := apiName(in.Cluster)
	switch {
	case !netname.IsName(name):
		r.At("private").Errorf("a private control plane needs a name for the API server").
			Hintf("set cluster.apiEndpoint to a name, or set cluster.name and cluster.baseDomain")
	case isDue(in.Facts, name):
		out.Hosts = append(out.Hosts, loopback+" "+name)
	case !in.Facts.Offline:
		r.At("private").Notef("%s gets %q once this control plane has joined", hostsFile, loopback+" "+name)
	}
}

func apiName(c spec.Cluster) string {
	if host, _, _ := netname.Split(c.APIEndpoint); netname.IsName(host) {
		return host
	}
	return "apiserver." + c.Name + "." + c.BaseDomain
}

// isDue is true from the start on the node that founds the cluster. A joining node must reach the other
// control planes under this name until kubeadm is done, which is well after it has written kubelet.conf.
func isDue(f facts.Facts, name string) bool {
	hasConfig := false
	for _, path := range facts.KubeadmConfigs() {
		config, ok := f.File(path)
		if ok && isInit(config) {
			return true
		}
		hasConfig = hasConfig || ok
	}
	hosts, _ := f.File(hostsFile)
	return f.Joined && (f.Exists(facts.BootstrapSentinel) || !hasConfig || hasEntry(hosts, name))
}

func isInit(config []byte) bool {
	type document struct {
		Kind string `yaml:"kind"`
	}
	return slices.Contains(slices.Collect(yamldoc.Documents[document](config)), document{"InitConfiguration"})
}

func hasEntry(hosts []byte, name string) bool {
	for line := range strings.Lines(string(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == loopback && slices.Contains(fields[1:], name) {
			return true
		}
	}
	return false
}
