//go:build differential

package differential_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const certsDir = "/etc/containerd/certs.d"

// table is a part of a config or of a TOML file. Its values may have any type, since wrong ones must get through.
type table map[string]any

func asTable(value any) table {
	t, _ := value.(map[string]any)
	return t
}

// renamed returns the members that t has under containerd's names. The names come in pairs, ours first.
func (t table) renamed(names ...string) table {
	out := table{}
	for pair := range slices.Chunk(names, 2) {
		if value := t[pair[0]]; value != nil {
			out[pair[1]] = value
		}
	}
	return out
}

func (t table) with(more table) table {
	maps.Copy(t, more)
	return t
}

func (t table) toml() []byte {
	var b bytes.Buffer
	check(toml.NewEncoder(&b).SetMarshalJSONNumbers(true).Encode(t))
	return b.Bytes()
}

// uncheckedFiles gives containerd a refused config word for word, since nodeagent renders none of the values that it
// refuses. The pulls make containerd read each of those files.
func uncheckedFiles(s sample, version facts.Version) (files map[string][]byte, pulls []pull) {
	var root map[string]any
	decoder := json.NewDecoder(bytes.NewReader(s.config()))
	decoder.UseNumber()
	check(decoder.Decode(&root))
	section := asTable(root["containerd"])

	u := unchecked{files: map[string][]byte{}, logins: table{}}
	registries := asTable(section["registries"])
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		u.addRegistry(name, asTable(registries[name]))
		pulls = append(pulls, pull{image: imageOf(name)})
	}
	if image, _ := section["sandboxImage"].(string); image != "" {
		pulls = append(pulls, pull{image: image})
	}
	u.files[paths.ContainerdConfig] = u.daemonConfig(section, version).toml()
	return u.files, pulls
}

type unchecked struct {
	files  map[string][]byte
	logins table
}

func (u unchecked) daemonConfig(section table, version facts.Version) table {
	const runcShim = "io.containerd.runc.v2"
	handlers := table{"runc": table{"runtime_type": runcShim}}
	for name, value := range asTable(section["runtimes"]) {
		rt := asTable(value)
		handlers[name] = table{"runtime_type": runcShim, "options": rt.renamed("binary", "BinaryName", "configPath", "ConfigPath")}.
			with(rt.renamed("type", "runtime_type", "podAnnotations", "pod_annotations", "privilegedWithoutHostDevices", "privileged_without_host_devices"))
	}
	runtimes := table{"runtimes": handlers}.with(section.renamed("defaultRuntime", "default_runtime_name"))
	runtime := table{"containerd": runtimes}.with(section.renamed("enableSELinux", "enable_selinux", "cdi", "enable_cdi"))
	images := table{"registry": table{"config_path": certsDir, "configs": u.logins}}.
		with(section.renamed("maxConcurrentDownloads", "max_concurrent_downloads"))
	discard := section.renamed("discardUnpackedLayers", "discard_unpacked_layers")
	if !version.AtLeast(2, 0) {
		runtimes.with(discard)
		cri := runtime.with(images).with(section.renamed("sandboxImage", "sandbox_image"))
		return table{"version": 2, "plugins": table{"io.containerd.grpc.v1.cri": cri}}
	}
	images.with(discard)["pinned_images"] = section.renamed("sandboxImage", "sandbox")
	return table{"version": 3, "plugins": table{"io.containerd.cri.v1.runtime": runtime, "io.containerd.cri.v1.images": images}}
}

func (u unchecked) addRegistry(name string, entry table) {
	dir := path.Join(certsDir, path.Clean("/"+name))
	hosts := u.hostSettings(dir, name, entry).toml()
	mirrors, isList := entry["mirrors"].([]any)
	if !isList {
		hosts = append(hosts, entry.renamed("mirrors", "host").toml()...)
	}
	for _, value := range mirrors {
		mirror := asTable(value)
		endpoint, _ := mirror["endpoint"].(string)
		_, rest, _ := strings.Cut(endpoint, "://")
		host, _, _ := strings.Cut(cmp.Or(rest, endpoint), "/")
		hosts = fmt.Appendf(hosts, "[host.%s]\n%s", must(json.Marshal(endpoint)), u.hostSettings(dir, host, mirror).toml())
	}
	u.files[dir+"/hosts.toml"] = hosts
}

// hostSettings also writes the certificates of a registry or a mirror, and notes its credentials.
func (u unchecked) hostSettings(dir, host string, entry table) table {
	settings := entry.renamed("skipVerify", "skip_verify", "overridePath", "override_path", "dialTimeout", "dial_timeout", "headers", "header")
	write := func(key string, content any) {
		name := fmt.Sprintf("%s/%d.pem", dir, len(u.files))
		u.files[name] = fmt.Append(nil, content)
		settings[key] = name
	}
	if ca := entry["ca"]; ca != nil {
		write("ca", ca)
	}
	if pair := asTable(entry["clientCertificate"]); pair != nil {
		write("client", fmt.Sprintf("%v\n%v", pair["certificate"], pair["key"]))
	}
	if login := asTable(entry["credentials"]); login != nil {
		u.logins[host] = table{"auth": login.renamed("username", "username", "password", "password", "auth", "auth", "identityToken", "identitytoken")}
	}
	return settings
}
