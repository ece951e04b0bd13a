package verify

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// host is what the CIS checks look at.
type host struct {
	kubelet kubeletView

	unit, proxyKubeconfig, kubeconfig, clientCA, config fileInfo
	// ownersCount is false for a tree that an ordinary user made, and so owns.
	ownersCount bool
	// proxyMetrics is kube-proxy's address for metrics, where proxyRuns.
	proxyMetrics string
	proxyRuns    bool
}

type fileInfo struct {
	path     string
	exists   bool
	mode     fs.FileMode
	uid, gid uint32
}

func readHost(root tree.Root, live bool, k kubeletView) host {
	// first describes the first of the files that exists.
	first := func(names ...string) fileInfo {
		for _, name := range names {
			if info, err := root.Stat(name); err == nil && name != "" {
				f := fileInfo{path: name, exists: true, mode: info.Mode().Perm()}
				if st, ok := info.Sys().(*syscall.Stat_t); ok {
					f.uid, f.gid = st.Uid, st.Gid
				}
				return f
			}
		}
		return fileInfo{path: cmp.Or(names...)}
	}
	units := []string{desired.UnitDir + "/" + desired.Kubelet + ".d/10-kubeadm.conf"}
	for _, name := range slices.Backward(k.Service.Files) {
		if base := path.Base(name); base == "10-kubeadm.conf" || base == desired.Kubelet {
			units = append(units, name)
		}
	}
	kubeconfig, _ := kubeletconf.Lookup(k.Flags, "kubeconfig")
	h := host{
		kubelet:         k,
		ownersCount:     root.Live() || os.Geteuid() == 0,
		unit:            first(units...),
		proxyKubeconfig: first("/etc/kubernetes/proxy.conf", "/var/lib/kube-proxy/kubeconfig.conf"),
		kubeconfig:      first(cmp.Or(kubeconfig.Value, facts.KubeletKubeconfig)),
		clientCA:        first(cmp.Or(k.Settings[clientCAField].Text, paths.ClusterCA)),
		config:          first(k.MainFile),
	}
	if live {
		h.proxyMetrics, h.proxyRuns = readProxyMetrics(root)
	}
	return h
}

func readProxyMetrics(root tree.Root) (address string, runs bool) {
	p, ok := unitconf.Find(root, "kube-proxy")
	if !ok {
		return "", false
	}
	flags := kubeletconf.ParseFlags(p.Args)
	config, ok := kubeletconf.Lookup(flags, "config")
	if !ok {
		f, _ := kubeletconf.Lookup(flags, "metrics-bind-address")
		return f.Value, true
	}
	// With a config file kube-proxy ignores its flags. The file is in its container.
	s := kubeletconf.Settings{}
	content, err := root.ReadFile(p.Dir + "/root" + config.Value)
	if err != nil || s.Merge(config.Value, content) != nil {
		return "", false
	}
	return s["metricsBindAddress"].Text, true
}
