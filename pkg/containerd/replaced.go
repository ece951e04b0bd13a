package containerd

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// foreignConfig is what is worth reporting in a config.toml of any version.
type foreignConfig struct {
	Imports []string                 `toml:"imports"`
	Root    string                   `toml:"root"`
	Plugins map[string]foreignPlugin `toml:"plugins"`
}

// foreignPlugin is the CRI plugin, or either of its halves.
type foreignPlugin struct {
	Snapshotter string `toml:"snapshotter"`
	Containerd  struct {
		Snapshotter string              `toml:"snapshotter"`
		Runtimes    map[string]struct{} `toml:"runtimes"`
	} `toml:"containerd"`
	CNI struct {
		BinDir  string   `toml:"bin_dir"`
		BinDirs []string `toml:"bin_dirs"`
		ConfDir string   `toml:"conf_dir"`
	} `toml:"cni"`
	Registry struct {
		Mirrors map[string]struct {
			Endpoint []string `toml:"endpoint"`
		} `toml:"mirrors"`
	} `toml:"registry"`
}

const replaced = "the " + paths.ContainerdConfig + " that nodeagent replaces"

func (c Config) reportReplaced(content []byte, r diag.Report) {
	var old foreignConfig
	if toml.Unmarshal(content, &old) != nil { // the error may quote a password
		r.Warnf("%s cannot be parsed, so its settings were not compared", replaced).Hintf("nodeagent rollback brings it back")
		return
	}
	for _, pattern := range old.Imports {
		if pattern == dropInPattern { // Cluster API's image has this; each file that it matches is reported
			r.Notef("%s imports %s; the new one does not", replaced, pattern)
		} else {
			r.Warnf("%s imports %q; the new one does not", replaced, pattern).Hintf("move those settings to the containerd section")
		}
	}
	if old.Root != "" && path.Clean(old.Root) != paths.ContainerdRoot {
		r.Warnf("%s keeps images and containers in %q; the new one uses %s", replaced, old.Root, paths.ContainerdRoot).
			Hintf("drain the node first, and mount that disk on %s", paths.ContainerdRoot)
	}
	for _, name := range slices.Sorted(maps.Keys(old.Plugins)) {
		c.reportPlugin(old.Plugins[name], r)
	}
}

func (c Config) reportPlugin(old foreignPlugin, r diag.Report) {
	runtimes := c.runtimes()
	for _, name := range slices.Sorted(maps.Keys(old.Containerd.Runtimes)) {
		if _, ok := runtimes[name]; !ok {
			r.Warnf("%s has the runtime %q; the new one does not", replaced, name).Hintf("add it to containerd.runtimes if pods use it")
		}
	}
	if name := cmp.Or(old.Containerd.Snapshotter, old.Snapshotter); name != "" && name != "overlayfs" {
		r.Warnf("%s has the snapshotter %q; the new one uses overlayfs", replaced, name).
			Hintf("drain the node first, and make sure that %s can hold an overlay", paths.ContainerdRoot)
	}
	cniDir := func(what, dir, usual string) {
		if dir != "" && path.Clean(dir) != usual {
			r.Warnf("%s looks for CNI %s in %q; the new one uses %s", replaced, what, dir, usual).Hintf("have the network plugin install them there")
		}
	}
	for _, dir := range append(old.CNI.BinDirs, old.CNI.BinDir) {
		cniDir("plugins", dir, "/opt/cni/bin")
	}
	cniDir("configs", old.CNI.ConfDir, "/etc/cni/net.d")

	for _, name := range slices.Sorted(maps.Keys(old.Registry.Mirrors)) {
		entry := name
		if name == "*" {
			entry = registry.Default
		}
		// Old stock configs list Docker Hub as its own mirror. No endpoint is shown: it may hold a password.
		mirrored := slices.ContainsFunc(old.Registry.Mirrors[name].Endpoint, func(endpoint string) bool {
			address, err := registry.ParseAddress(endpoint, false)
			return err != nil || address != registry.Upstream(name)
		})
		if _, kept := c.Registries[entry]; mirrored && !kept {
			r.Warnf("%s has mirrors for %q; the new one does not", replaced, name).Hintf("list them under containerd.registries.%s", entry)
		}
	}
}
