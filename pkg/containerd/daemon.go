package containerd

import (
	"bytes"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const oomScore = -999

// daemonConfig is config.toml.
type daemonConfig struct {
	Version int `toml:"version"`
	// Imports is always empty: on 1.7, an import that adds one runtime replaces the CRI plugin's whole table.
	Imports  []string `toml:"imports"`
	Root     string   `toml:"root"`
	State    string   `toml:"state"`
	OOMScore int      `toml:"oom_score"`
	Plugins  struct {
		CRI     *criTable     `toml:"io.containerd.grpc.v1.cri,omitempty"`
		Images  *imagesTable  `toml:"io.containerd.cri.v1.images,omitempty"`
		Runtime *runtimeTable `toml:"io.containerd.cri.v1.runtime,omitempty"`
	} `toml:"plugins"`
}

// criTable is the CRI plugin in config version 2.
type criTable struct {
	SandboxImage           string          `toml:"sandbox_image"`
	EnableSELinux          bool            `toml:"enable_selinux,omitempty"`
	MaxConcurrentDownloads int             `toml:"max_concurrent_downloads,omitempty"`
	Containerd             containerdTable `toml:"containerd"`
	Registry               registryTable   `toml:"registry"`
}

// imagesTable and runtimeTable are its two halves in version 3.
type imagesTable struct {
	MaxConcurrentDownloads int  `toml:"max_concurrent_downloads,omitempty"`
	DiscardUnpackedLayers  bool `toml:"discard_unpacked_layers,omitempty"`
	PinnedImages           struct {
		Sandbox string `toml:"sandbox"`
	} `toml:"pinned_images"`
	Registry registryTable `toml:"registry"`
}

type runtimeTable struct {
	EnableSELinux bool            `toml:"enable_selinux,omitempty"`
	Containerd    containerdTable `toml:"containerd"`
}

type containerdTable struct {
	DefaultRuntimeName    string                  `toml:"default_runtime_name"`
	DiscardUnpackedLayers bool                    `toml:"discard_unpacked_layers,omitempty"` // version 2 only
	Runtimes              map[string]handlerTable `toml:"runtimes"`
}

type handlerTable struct {
	Type                         string   `toml:"runtime_type"`
	Path                         string   `toml:"runtime_path,omitempty"`
	BaseSpec                     string   `toml:"base_runtime_spec,omitempty"`
	PodAnnotations               []string `toml:"pod_annotations,omitempty"`
	PrivilegedWithoutHostDevices bool     `toml:"privileged_without_host_devices,omitempty"`
	Options                      struct {
		BinaryName    string `toml:"BinaryName,omitempty"`
		TypeURL       string `toml:"TypeUrl,omitempty"`
		ConfigPath    string `toml:"ConfigPath,omitempty"`
		SystemdCgroup bool   `toml:"SystemdCgroup,omitempty"`
	} `toml:"options,omitempty"`
}

// registryTable is one of the two types below, which differ only in how they are laid out.
type registryTable interface{ isRegistryTable() }

type sectionedRegistry struct {
	ConfigPath string               `toml:"config_path"`
	Configs    map[string]hostLogin `toml:"configs,omitempty"`
}

type inlineRegistry struct {
	ConfigPath string               `toml:"config_path"`
	Configs    map[string]hostLogin `toml:"configs,inline"`
}

func (sectionedRegistry) isRegistryTable() {}
func (inlineRegistry) isRegistryTable()    {}

// hostLogin keeps credentials in config.toml. An Authorization header in hosts.toml would need no restart,
// but containerd 1.7 does not take it to a token service, so it fails on any Bearer challenge.
type hostLogin struct {
	Auth struct {
		Username      string `toml:"username,omitempty"`
		Password      string `toml:"password,omitempty"`
		Auth          string `toml:"auth,omitempty"`
		IdentityToken string `toml:"identitytoken,omitempty"`
	} `toml:"auth"`
}

// configFile has more values beside those of the types above.
func (c Config) configFile(rules rules, logins logins, more []containerdconf.Value) desired.File {
	file := desired.File{Path: paths.ContainerdConfig, Mode: 0o600, Effects: restart()}
	file.Content = c.encodeDaemon(rules, logins.table(rules, spec.Secret.Reveal))
	// Even without credentials of ours, the file that this one replaces may hold some.
	file.Display = c.encodeDaemon(rules, logins.table(rules, redact))
	if len(more) == 0 {
		return file
	}
	shown := slices.Clone(more)
	for i := range shown {
		shown[i] = shown[i].Redacted()
	}
	inline := rules.plainHeaders && logins.hasIPv6()
	file.Content = merge(file.Content, more, inline)
	file.Display = merge(file.Display, shown, inline)
	return file
}

// merge adds values to a config.toml of ours. Without table headers, any key can be read by any release.
func merge(config []byte, values []containerdconf.Value, withoutHeaders bool) []byte {
	document := containerdconf.Table{}
	_ = toml.Unmarshal(config, &document) // it was just encoded
	for _, v := range values {
		v.SetIn(document)
	}
	out := bytes.NewBufferString(header)
	_ = toml.NewEncoder(out).SetTablesInline(withoutHeaders).Encode(document) // as in encode
	return out.Bytes()
}

func redact(s spec.Secret) string {
	if s.IsZero() {
		return ""
	}
	return spec.Redacted
}

func (c Config) encodeDaemon(rules rules, registries registryTable) []byte {
	d := daemonConfig{Version: rules.configVersion, Imports: []string{}, Root: paths.ContainerdRoot, State: paths.ContainerdState, OOMScore: oomScore}
	runtimes := containerdTable{DefaultRuntimeName: c.defaultRuntime(), Runtimes: c.handlers()}
	if rules.configVersion == 2 {
		runtimes.DiscardUnpackedLayers = c.DiscardUnpackedLayers
		d.Plugins.CRI = &criTable{
			SandboxImage:           c.Sandbox(),
			EnableSELinux:          c.EnableSELinux,
			MaxConcurrentDownloads: c.MaxConcurrentDownloads,
			Containerd:             runtimes,
			Registry:               registries,
		}
	} else {
		d.Plugins.Runtime = &runtimeTable{EnableSELinux: c.EnableSELinux, Containerd: runtimes}
		d.Plugins.Images = &imagesTable{
			MaxConcurrentDownloads: c.MaxConcurrentDownloads,
			DiscardUnpackedLayers:  c.DiscardUnpackedLayers,
			Registry:               registries,
		}
		// 2.x pins the image only if this is the very name that it is stored under. Render reports the error.
		d.Plugins.Images.PinnedImages.Sandbox, _ = registry.NormalizeImage(c.Sandbox())
	}
	return append([]byte(header), encode(d)...)
}

func (c Config) handlers() map[string]handlerTable {
	handlers := map[string]handlerTable{}
	for name, rt := range c.runtimes() {
		h := handlerTable{Type: rt.shim(), PodAnnotations: rt.PodAnnotations, PrivilegedWithoutHostDevices: rt.PrivilegedWithoutHostDevices}
		if h.Type != rt.Type {
			h.Path = rt.shimPath()
		}
		if len(c.Rlimits) > 0 {
			h.BaseSpec = paths.ContainerdBaseSpec
		}
		h.Options.BinaryName = rt.Binary
		h.Options.TypeURL = rt.optionsType()
		h.Options.ConfigPath = rt.ConfigPath
		h.Options.SystemdCgroup = h.Type == runcShim
		handlers[name] = h
	}
	return handlers
}

func (l logins) table(rules rules, spell func(spec.Secret) string) registryTable {
	table := sectionedRegistry{ConfigPath: paths.ContainerdHosts, Configs: make(map[string]hostLogin, len(l))}
	for host, c := range l {
		var login hostLogin
		login.Auth.Username, login.Auth.Password = c.Username, spell(c.Password)
		login.Auth.Auth = spell(c.Auth)
		login.Auth.IdentityToken = spell(c.IdentityToken)
		table.Configs[host] = login
	}
	if l.hasIPv6() && rules.plainHeaders {
		return inlineRegistry(table)
	}
	return table
}

func (l logins) hasIPv6() bool { return slices.ContainsFunc(slices.Collect(maps.Keys(l)), isIPv6) }

// encode drops the encoder's error: these types cannot cause one, except by text that is not UTF-8, which
// Render has refused.
func encode[T daemonConfig | hostTable](v T) []byte {
	text, _ := toml.Marshal(v)
	return text
}
