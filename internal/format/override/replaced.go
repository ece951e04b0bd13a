package override

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// remarkOnReplaced names what is lost of someone else's config.toml: the one at our path, and one that containerd's
// unit has named so far.
func (n *node) remarkOnReplaced(ours desired.File) {
	names := []string{paths.ContainerdConfig}
	content, _ := n.root.ReadFile(paths.ContainerdConfig)
	if writtenByUs(content) {
		return
	}
	service := unitconf.Parse(unitconf.Files(n.root, desired.Containerd)...)
	if used := ContainerdConfig(service.Command(service.Environment(n.root))); !n.leadsTo(used.Text, paths.ContainerdConfig) {
		names = append(names, used.Text)
	}
	settings, _ := containerdconf.Parse(ours.Content) // it was just encoded
	for _, name := range names {
		if content, err := n.root.ReadFile(name); err == nil {
			r := replacement{node: n, ours: settings, old: "the " + name + " that nodeagent replaces", isStock: paths.ReadOnly(name), said: map[string]bool{}}
			r.compare(content)
		}
	}
}

// replacement is one config.toml that gives way to ours.
type replacement struct {
	*node
	ours []containerdconf.Setting
	old  string
	// isStock is set for the image's own defaults, whose loss is expected.
	isStock bool
	said    map[string]bool
}

// compare names every setting that ours lacks or changes. Those that matter most get advice of their own. The
// others' values are not shown, since any may be a secret.
func (r replacement) compare(content []byte) {
	theirs, ok := containerdconf.Parse(content)
	if !ok {
		r.warn("nodeagent rollback brings it back", "cannot be parsed, so its settings were not compared")
		return
	}
	var lost []string
	for _, s := range theirs {
		kept := slices.ContainsFunc(r.ours, func(our containerdconf.Setting) bool {
			return slices.Equal(keyOf(our), keyOf(s)) && our.Text() == s.Text()
		})
		if !kept && !r.advise(s) && s.Text() != "" {
			lost = append(lost, spell(s))
		}
	}
	if len(lost) > 0 {
		r.warn("containerd.config keeps any that are not just containerd's defaults; nodeagent rollback brings the file back",
			"has settings that the new one lacks or changes: %s", strings.Join(lost, ", "))
	}
}

// keyOf is the same in every config version. The CRI plugin's tables are all called cri there.
func keyOf(s containerdconf.Setting) []string {
	switch {
	case s.Plugin == "":
		return s.Keys
	case s.Plugin != "cri" && !containerdconf.IsCRI(s.Plugin):
		return append([]string{"plugins", s.Plugin}, s.Keys...)
	}
	switch s.Name() {
	case "pinned_images.sandbox":
		return []string{"cri", "sandbox_image"}
	case "containerd.snapshotter", "containerd.discard_unpacked_layers":
		return []string{"cri", s.Keys[1]}
	}
	return append([]string{"cri"}, s.Keys...)
}

// spell names a setting as TOML does, without the CRI plugin's long name.
func spell(s containerdconf.Setting) string {
	words := slices.Clone(s.Keys)
	if key := keyOf(s); key[0] == "plugins" {
		words = slices.Clone(key)
	}
	for i, word := range words {
		switch {
		case charset.Only(word, "_-"):
			words[i] = redact.Value("", word)
		case registry.CheckName(redact.Address(word)) == nil:
			words[i] = strconv.Quote(redact.URL(word)) // a login may stand before a registry's name
		default:
			words[i] = strconv.Quote(redact.Value("", word))
		}
	}
	return strings.Join(words, ".")
}

func (r replacement) warn(hint, format string, args ...any) {
	message := redact.Sentence(fmt.Sprintf(format, args...))
	if r.said[message] {
		return
	}
	r.said[message] = true
	p := r.remarks.Warnf("%s %s", r.old, message)
	p.Hint = hint
	if r.isStock {
		p.Severity = diag.Note
	}
}

func startsWith(key []string, prefix ...string) bool {
	return len(key) >= len(prefix) && slices.Equal(key[:len(prefix)], prefix)
}

func (r replacement) oursHas(table ...string) bool {
	return slices.ContainsFunc(r.ours, func(our containerdconf.Setting) bool { return startsWith(keyOf(our), table...) })
}

// advise reports whether it has said all that there is to say of a setting.
func (r replacement) advise(s containerdconf.Setting) bool {
	// unusual warns of each value but the one that is in force without the setting.
	unusual := func(usual, what, hint string) {
		for _, text := range s.Values {
			if text != "" && path.Clean(text) != usual {
				r.warn(hint, "%s %q; the new one uses %s", what, redact.Value(s.Name(), text), usual)
			}
		}
	}
	const installCNI = "set it in containerd.config, or have the network plugin install them there"
	switch key := keyOf(s); {
	case startsWith(key, "version"):
	case (startsWith(key, "cri", "snapshotter") || startsWith(key, "cri", "cni")) && r.oursHas(key...):
		return false // containerd.config has chosen another value than the usual one
	case startsWith(key, "imports"):
		r.imports(s.Values)
	case startsWith(key, "root"):
		unusual(paths.ContainerdRoot, "keeps images and containers in", "drain the node first, and mount that disk on "+paths.ContainerdRoot)
	case startsWith(key, "cri", "snapshotter"):
		unusual("overlayfs", "has the snapshotter", "set it in containerd.config, or drain the node first and make sure that "+paths.ContainerdRoot+" can hold an overlay")
	case startsWith(key, "cri", "cni", "bin_dir"), startsWith(key, "cri", "cni", "bin_dirs"):
		unusual("/opt/cni/bin", "looks for CNI plugins in", installCNI)
	case startsWith(key, "cri", "cni", "conf_dir"):
		unusual("/etc/cni/net.d", "looks for CNI configs in", installCNI)

	// Cluster API's image has these two, so they are no cause for a warning.
	case startsWith(key, "cri", "sandbox_image"):
		r.remarks.Notef("%s has another pause image", r.old).Hintf("containerd.sandboxImage chooses it")
	case startsWith(key, "cri", "registry", "headers", "X-Meta-Source-Client"):
		r.remarks.Notef("%s sends registries the header X-Meta-Source-Client; the new one does not", r.old)
	case startsWith(key, "cri", "enable_selinux"):
		if s.Text() == "true" {
			r.warn("set containerd.enableSELinux to keep that", "labels containers for SELinux (enable_selinux); the new one does not")
		}

	case len(key) < 4:
		return false
	case startsWith(key, "cri", "containerd", "runtimes") && !r.oursHas(key[:4]...):
		r.warn("add it to containerd.runtimes if pods use it", "has the runtime %q; the new one does not", redact.Value("", key[3]))
	case startsWith(key, "cri", "registry", "mirrors"):
		r.mirrors(key[3], s.Values)
	case startsWith(key, "cri", "registry", "auths"), startsWith(key, "cri", "registry", "configs", key[3], "auth"):
		if s.Text() != "" && !r.oursHas("cri", "registry", "configs", key[3]) {
			r.warn("give that registry or mirror its credentials under containerd.registries", "has credentials for %q; the new one does not", redact.URL(key[3]))
		}
	default:
		return false
	}
	return true
}

func (r replacement) imports(patterns []string) {
	for _, pattern := range patterns {
		if pattern == containerdDropIns { // Cluster API's image has this; each file that it matches is reported
			r.remarks.Notef("%s imports %s; the new one does not", r.old, pattern)
		} else {
			r.warn("move those settings to the containerd section", "imports %q; the new one does not", redact.Value("imports", pattern))
		}
	}
}

// mirrors shows no endpoint, since one may hold a password.
func (r replacement) mirrors(name string, endpoints []string) {
	// Old stock configs list Docker Hub as its own mirror.
	mirrored := slices.ContainsFunc(endpoints, func(endpoint string) bool {
		address, err := registry.ParseAddress(endpoint, false)
		return err != nil || address != registry.Upstream(name)
	})
	if mirrored && !r.owns(paths.ContainerdHosts+"/"+strings.Replace(name, "*", registry.Default, 1)+"/hosts.toml") {
		r.warn("list them under containerd.registries", "has mirrors for %q; the new one does not", redact.URL(name))
	}
}
