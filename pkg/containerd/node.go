package containerd

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	dropInPattern = "/etc/containerd/conf.d/*.toml"
	registryDirs  = certsDir + "/*/"
)

// Needs asks for the files whose settings our config would silently undo, or that would undo ours.
func (c Config) Needs() facts.Needs {
	needs := facts.Needs{Read: []string{paths.ContainerdConfig, dropInPattern}}
	if _, ok := c.Registries[registry.Default]; ok {
		needs.Read = append(needs.Read, registryDirs+"hosts.toml")
		needs.Exist = []string{registryDirs}
	}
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
	if old, ok := f.File(paths.ContainerdConfig); ok && !bytes.HasPrefix(old, []byte(header)) {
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
	c.reportBypasses(f, r.At("registries", registry.Default))
	if binary := c.Runtimes[c.defaultRuntime()].Binary; f.Live && path.IsAbs(binary) && !f.Exists(binary) {
		r.At("runtimes", c.defaultRuntime(), "binary").Warnf("%s does not exist, and no pod starts without the default runtime", binary).
			Hintf("install it, or leave defaultRuntime out")
	}
}

// reportBypasses names others' directories in certs.d. containerd prefers any, even an empty one, to the default.
func (c Config) reportBypasses(f facts.Facts, r diag.Report) {
	all, ok := c.Registries[registry.Default]
	if !ok {
		return
	}
	known := map[string]bool{}
	for name := range c.Registries {
		shadow, _ := shadowDir(name) // it has a warning of its own
		known[certsDir+"/"+name+"/"], known[shadow+"/"] = true, true
	}
	effect := "does not get these settings"
	if all.Fallback != nil && !*all.Fallback {
		effect = "may be pulled from outside these mirrors, despite fallback: false"
	}
	for _, dir := range f.Existing {
		if listed, _ := path.Match(registryDirs, dir); !listed || known[dir] {
			continue
		}
		if hosts, _ := f.File(dir + "hosts.toml"); !bytes.HasPrefix(hosts, []byte(header)) {
			r.Warnf("containerd prefers %s to this entry, so that registry %s", path.Clean(dir), effect).
				Hintf("delete that directory, or give the registry an entry")
		}
	}
}
