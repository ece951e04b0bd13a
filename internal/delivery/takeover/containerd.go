package takeover

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

func containerdSettings(content []byte) settings {
	parsed, ok := containerdconf.Parse(content)
	if !ok {
		return nil
	}
	all := settings{}
	for _, s := range parsed {
		if s.Plugin != "io.containerd.runtime.v1.linux" { // the shim of before 1.4
			all.setContainerd(s)
		}
	}
	return all
}

func (into settings) setContainerd(s containerdconf.Setting) {
	switch keys, name, text := s.Keys, s.Name(), s.Text(); {
	case text == "" || text == "false":
	case len(keys) == 4 && strings.HasPrefix(name, "registry.mirrors."):
		for _, url := range s.Values {
			// Here a path is the API's root.
			into.setMirror(strings.Replace(keys[2], "*", registry.Default, 1), url, pathOf(url) != "")
		}
	case len(keys) > 3 && strings.HasPrefix(name, "registry.configs."):
		if keys[3] == "auth" {
			into["credentials for "+hostOf(keys[2])] = ""
		} else {
			into[keys[len(keys)-1]+" for "+hostOf(keys[2])] = text
		}
	case name == "pinned_images.sandbox":
		into["sandbox_image"] = text
	case keys[0] == "debug" && !slices.Contains([]string{"level", "format", "address", "uid", "gid"}, keys[len(keys)-1]):
		// containerd ignores a top-level key that stands below [debug].
	default:
		into.set(name, text)
	}
}

type hostsFile struct {
	Host map[string]struct {
		Header       map[string]any `toml:"header"` // each a string or a list
		DialTimeout  string         `toml:"dial_timeout"`
		OverridePath bool           `toml:"override_path"`
		SkipVerify   bool           `toml:"skip_verify"`
		CA           any            `toml:"ca"`
	} `toml:"host"`
}

func hostsSettings(registryName string, content []byte) settings {
	var file hostsFile
	if toml.Unmarshal(content, &file) != nil {
		return nil
	}
	all := settings{}
	for url, host := range file.Host {
		all.setMirror(registryName, url, host.OverridePath)
		all.setAccess(hostOf(url), slices.ContainsFunc(slices.Collect(maps.Keys(host.Header)), isAuthorization), host.SkipVerify, host.CA != nil)
	}
	return all
}

func isAuthorization(header string) bool { return strings.EqualFold(header, "Authorization") }

// lostHostOptions compares what alone is no conflict in a hosts.toml: pulls work without it.
func (j *Jobs) lostHostOptions(f kubeadmspec.File) Loss {
	var file hostsFile
	if path.Base(f.Path) != "hosts.toml" || toml.Unmarshal(f.Content, &file) != nil {
		return Loss{}
	}
	theirs, ours := settings{}, settings{}
	for url, host := range file.Host {
		theirs.setHostOptions(hostOf(url), host.DialTimeout, maps.Keys(host.Header))
	}
	for _, m := range j.loaded.Config.Containerd.Registries[path.Base(path.Dir(f.Path))].Mirrors {
		ours.setHostOptions(hostOf(m.Endpoint), m.DialTimeout, maps.Keys(m.Headers))
	}
	return theirs.minus(ours)
}

func (into settings) setHostOptions(host, dialTimeout string, headers iter.Seq[string]) {
	if timeout, err := time.ParseDuration(dialTimeout); err == nil {
		into["dial_timeout for "+host] = timeout.String()
	}
	for name := range headers {
		if !isAuthorization(name) {
			into["the header "+strings.ToLower(name)+" for "+host] = ""
		}
	}
}

func (j *Jobs) ourContainerdSettings() settings {
	all := j.ourRegistries()
	maps.Copy(all, containerdSettings(j.files[paths.ContainerdConfig]))
	if cdi := j.loaded.Config.Containerd.CDI; cdi != nil && *cdi { // whichever way this containerd spells it
		all["enable_cdi"] = "true"
	}
	return all
}

func (j *Jobs) ourRegistries() settings {
	all := settings{}
	for _, e := range j.loaded.Config.Containerd.Endpoints() {
		all.setMirror(e.Registry, e.URL, true)
		all.setAccess(hostOf(e.URL), !e.Credentials.IsZero(), e.SkipVerify, !e.CA.IsZero())
	}
	for _, r := range j.loaded.Config.Containerd.Registries {
		for _, m := range r.Mirrors {
			all.setAccess(hostOf(m.Endpoint), slices.ContainsFunc(slices.Collect(maps.Keys(m.Headers)), isAuthorization), false, false)
		}
	}
	return all
}

// setMirror follows containerd, which ends a path in /v2 unless it is exact.
func (into settings) setMirror(registryName, url string, exact bool) {
	root := pathOf(url)
	if !exact && path.Base(root) != "v2" {
		root += "/v2"
	}
	if host := hostOf(url); host != hostOf(registryName) {
		into["the mirror "+host+" of "+registryName] = fmt.Sprint(strings.HasPrefix(url, "http://"), root)
	}
}

func (into settings) setAccess(host string, credentials, skipVerify, ca bool) {
	if credentials {
		into["credentials for "+host] = ""
	}
	if skipVerify {
		into["insecure_skip_verify for "+host] = "true"
	}
	if ca {
		into["a CA for "+host] = ""
	}
}

// hostOf gives one spelling of a host. It leaves out a URL's password, so the result may be shown.
func hostOf(url string) string {
	host, _, _ := strings.Cut(redact.Address(url), "/")
	return registry.Upstream(strings.TrimSuffix(strings.ToLower(host), ".")).Host
}

func pathOf(url string) string {
	_, rest, _ := strings.Cut(redact.Address(url), "/")
	return strings.TrimSuffix("/"+rest, "/")
}
