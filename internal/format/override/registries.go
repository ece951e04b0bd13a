package override

import (
	"bytes"
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeRegistries finds the directories that containerd prefers to ours. For an image it takes the first that
// exists, even an empty one, of HOST_PORT_, HOST:PORT and _default.
func (n *node) judgeRegistries(files []desired.File) {
	ours := map[string]bool{}
	for _, file := range files {
		ours[path.Base(path.Dir(file.Path))] = true
	}
	dirs, _ := n.root.Glob(paths.ContainerdHosts + "/*")
	for _, dir := range dirs {
		name := registryOf(path.Base(dir))
		// No image is named after a directory such as Spegel's _backup.
		if ours[path.Base(dir)] || strings.HasPrefix(name, "_") || registry.CheckName(name) != nil || !n.hasDir(dir) {
			continue
		}
		if hosts, _ := n.ReadFile(dir + "/hosts.toml"); writtenByUs(hosts) {
			continue // that registry has left the config, and apply removes it
		}
		switch {
		case ours[name]:
			n.add(Override{
				Code: fault.FileOverridden, Subject: paths.ContainerdHosts + "/" + name, Expected: "read", Actual: "ignored", By: dir,
				Fix: "Delete that directory.",
			})
		case ours[registry.Default]:
			n.add(Override{
				Code: fault.FileOverridden, Severity: diag.Warning, Subject: paths.ContainerdHosts + "/" + registry.Default, Expected: "read", Actual: "ignored for " + name, By: dir,
				Consequence: "that registry may be pulled from outside these mirrors, even with fallback: false",
				Fix:         "Give the registry an entry in containerd.registries, or delete that directory.",
			})
		}
	}
}

// registryOf turns HOST_PORT_ into HOST:PORT.
func registryOf(dir string) string {
	name, hasPort := strings.CutSuffix(dir, "_")
	if i := strings.LastIndexByte(name, '_'); hasPort && i > 0 {
		return name[:i] + ":" + name[i+1:]
	}
	return dir
}

func writtenByUs(content []byte) bool { return bytes.HasPrefix(content, []byte(desired.WrittenBy)) }
