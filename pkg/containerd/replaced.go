package containerd

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const replaced = "the " + paths.ContainerdConfig + " that nodeagent replaces"

func (c Config) reportReplaced(content []byte, r diag.Report) {
	settings, ok := containerdconf.Parse(content)
	if !ok {
		r.Warnf("%s cannot be parsed, so its settings were not compared", replaced).Hintf("nodeagent rollback brings it back")
		return
	}
	runtimes := c.runtimes()
	for _, s := range settings {
		switch name, text := s.Name(), s.Text(); {
		case strings.HasPrefix(name, "containerd.runtimes.") && len(s.Keys) > 2:
			if _, known := runtimes[s.Keys[2]]; !known {
				r.Warnf("%s has the runtime %q; the new one does not", replaced, s.Keys[2]).Hintf("add it to containerd.runtimes if pods use it")
				runtimes[s.Keys[2]] = Runtime{} // one warning for all its settings
			}
		case text == "":
		case name == "imports" && s.Plugin == "":
			reportImports(s.Values, r)
		case name == "root" && s.Plugin == "" && path.Clean(text) != paths.ContainerdRoot:
			r.Warnf("%s keeps images and containers in %q; the new one uses %s", replaced, text, paths.ContainerdRoot).
				Hintf("drain the node first, and mount that disk on %s", paths.ContainerdRoot)
		case (name == "snapshotter" || name == "containerd.snapshotter") && text != "overlayfs":
			r.Warnf("%s has the snapshotter %q; the new one uses overlayfs", replaced, text).
				Hintf("drain the node first, and make sure that %s can hold an overlay", paths.ContainerdRoot)
		case name == "cni.bin_dir", name == "cni.bin_dirs":
			reportCNI("plugins", s.Values, "/opt/cni/bin", r)
		case name == "cni.conf_dir":
			reportCNI("configs", s.Values, "/etc/cni/net.d", r)
		case strings.HasPrefix(name, "registry.mirrors.") && len(s.Keys) == 4:
			c.reportMirrors(s.Keys[2], s.Values, r)
		}
	}
}

func reportImports(patterns []string, r diag.Report) {
	for _, pattern := range patterns {
		if pattern == dropInPattern { // Cluster API's image has this; each file that it matches is reported
			r.Notef("%s imports %s; the new one does not", replaced, pattern)
		} else {
			r.Warnf("%s imports %q; the new one does not", replaced, pattern).Hintf("move those settings to the containerd section")
		}
	}
}

func reportCNI(what string, dirs []string, usual string, r diag.Report) {
	for _, dir := range dirs {
		if dir != "" && path.Clean(dir) != usual {
			r.Warnf("%s looks for CNI %s in %q; the new one uses %s", replaced, what, dir, usual).Hintf("have the network plugin install them there")
		}
	}
}

// reportMirrors shows no endpoint, since one may hold a password.
func (c Config) reportMirrors(name string, endpoints []string, r diag.Report) {
	entry := strings.Replace(name, "*", registry.Default, 1)
	// Old stock configs list Docker Hub as its own mirror.
	mirrored := slices.ContainsFunc(endpoints, func(endpoint string) bool {
		address, err := registry.ParseAddress(endpoint, false)
		return err != nil || address != registry.Upstream(name)
	})
	if _, kept := c.Registries[entry]; mirrored && !kept {
		r.Warnf("%s has mirrors for %q; the new one does not", replaced, name).Hintf("list them under containerd.registries.%s", entry)
	}
}
