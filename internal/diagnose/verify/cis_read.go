package verify

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// host is the node as the CIS checks look at it.
type host struct{ *agent.Snapshot }

type fileInfo struct {
	path     string
	exists   bool
	mode     fs.FileMode
	uid, gid uint32
}

// first describes the first of the files that exists.
func (h host) first(names ...string) fileInfo {
	for _, name := range names {
		if info, err := h.Root.Stat(name); err == nil && name != "" {
			f := fileInfo{path: name, exists: true, mode: info.Mode().Perm()}
			if st, ok := info.Sys().(*syscall.Stat_t); ok {
				f.uid, f.gid = st.Uid, st.Gid
			}
			return f
		}
	}
	return fileInfo{path: cmp.Or(names...)}
}

func (h host) kubeletUnit() fileInfo {
	units := []string{desired.UnitDir + "/" + desired.Kubelet + ".d/10-kubeadm.conf"}
	for _, name := range slices.Backward(h.Kubelet.Service.Files) {
		if base := path.Base(name); base == "10-kubeadm.conf" || base == desired.Kubelet {
			units = append(units, name)
		}
	}
	return h.first(units...)
}

// proxyMetrics returns the address at which a running kube-proxy serves its metrics.
func (h host) proxyMetrics() (address string, runs bool) {
	p := unitconf.Find(h.Root, "kube-proxy")
	if p == nil || h.Observer == nil {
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
	content, err := h.Root.ReadFile(p.Dir + "/root" + config.Value)
	if err != nil || s.Merge(config.Value, content) != nil {
		return "", false
	}
	return s["metricsBindAddress"].Text, true
}
