package containerd

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/registry"
)

const dropInPattern = "/etc/containerd/conf.d/*.toml"

// Needs asks for the files whose settings our config would silently undo, or that would undo ours.
func (c Config) Needs() facts.Needs {
	needs := facts.Needs{Read: []string{configPath, dropInPattern}}
	for _, name := range slices.Sorted(maps.Keys(c.Registries)) {
		if dir, ok := shadowDir(name); ok {
			needs.Exist = append(needs.Exist, dir)
		}
	}
	if binary := c.Runtimes[c.defaultRuntime()].Binary; path.IsAbs(binary) && isOneLine(binary) {
		needs.Exist = append(needs.Exist, binary)
	}
	return needs
}

// shadowDir returns the directory that containerd prefers to ours, for a registry with a port.
func shadowDir(name string) (dir string, ok bool) {
	i := strings.LastIndexByte(name, ':')
	if i < 0 || registry.CheckName(name) != nil {
		return "", false
	}
	return certsDir + "/" + name[:i] + "_" + name[i+1:] + "_", true
}

// reportNode says what the answers to Needs mean for this config.
func (c Config) reportNode(f facts.Facts, r diag.Report) {
	if old, ok := f.File(configPath); ok && !bytes.HasPrefix(old, []byte(header)) {
		c.reportReplaced(old, r)
	}
	for _, file := range f.Glob(dropInPattern) {
		r.Warnf("%s has no effect, because nodeagent's config.toml imports nothing", file.Path).
			Hintf("move its settings to the containerd section, and delete it")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Registries)) {
		if dir, ok := shadowDir(name); ok && f.Exists(dir) {
			r.At("registries", name).Warnf("containerd reads %s instead of this entry", dir).Hintf("delete that directory")
		}
	}
	if binary := c.Runtimes[c.defaultRuntime()].Binary; f.Live && path.IsAbs(binary) && !f.Exists(binary) {
		r.At("runtimes", c.defaultRuntime(), "binary").Warnf("%s does not exist, and no pod starts without the default runtime", binary).
			Hintf("install it, or leave defaultRuntime out")
	}
}

// foreignConfig is what is worth reporting in a config.toml of any version.
type foreignConfig struct {
	Imports []string `toml:"imports"`
	Root    string   `toml:"root"`
	Plugins map[string]struct {
		Containerd struct {
			Runtimes map[string]struct{} `toml:"runtimes"`
		} `toml:"containerd"`
	} `toml:"plugins"`
}

func (c Config) reportReplaced(content []byte, r diag.Report) {
	const replaced = "the " + configPath + " that nodeagent replaces"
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
	if old.Root != "" && path.Clean(old.Root) != rootDir {
		r.Warnf("%s keeps images and containers in %q; the new one uses %s", replaced, old.Root, rootDir).
			Hintf("drain the node first, and mount that disk on %s", rootDir)
	}
	runtimes := c.runtimes()
	for _, plugin := range slices.Sorted(maps.Keys(old.Plugins)) {
		for _, name := range slices.Sorted(maps.Keys(old.Plugins[plugin].Containerd.Runtimes)) {
			if _, ok := runtimes[name]; !ok {
				r.Warnf("%s has the runtime %q; the new one does not", replaced, name).Hintf("add it to containerd.runtimes if pods use it")
			}
		}
	}
}
