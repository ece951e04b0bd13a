package kubelet

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// publicACR is Giant Swarm's, which has the default pause image and needs no login.
const publicACR = "gsoci.azurecr.io"

// checkPulls holds the provider against containerd's mirrors. The kubelet chooses credentials by an image's name,
// and containerd offers them to each host that it asks for that image.
func (a ACRProvider) checkPulls(in feature.Input, at diag.Report) {
	if in.Endpoints == nil {
		return
	}
	all := routes{}
	for _, e := range in.Endpoints() {
		all[e.Registry] = append(all[e.Registry], e)
	}
	for _, source := range slices.Sorted(maps.Keys(a.RegistryMirrors)) {
		a.checkMirror(source, all, at.At("registryMirrors", source))
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a.checkRegistry(name, all, at.Top().At("containerd", "registries", name))
	}
	a.checkSandbox(in.SandboxImage, all, at.Top().At("containerd", "sandboxImage"))
}

func (a ACRProvider) checkMirror(source string, all routes, at diag.Report) {
	target := a.RegistryMirrors[source]
	switch others := all.hostsOutsideACR(source); {
	case !isHostName(source) || !isHostName(target): // it is refused
	case !isACR(target):
		at.Warnf("the provider has no credentials for %s, unless that is the registry of a custom Azure cloud", target).
			Hintf("name the ACR that mirrors %s, such as example.azurecr.io", source)
	case len(others) > 0:
		at.Warnf("containerd would offer the token for %s to %s", target, strings.Join(others, " and ")).
			Hintf("in containerd.registries, give %s the one mirror https://%s, and fallback: false", source, target)
	case !slices.ContainsFunc(all.of(source), func(e registry.Endpoint) bool { return hostOf(e) == target }):
		at.Warnf("containerd does not pull from %s, so its token is of no use", target).
			Hintf("in containerd.registries, give %s the mirror https://%s", source, target)
	}
}

func (a ACRProvider) checkRegistry(name string, all routes, at diag.Report) {
	others := strings.Join(all.hostsOutsideACR(name), " and ")
	switch {
	case others == "":
	case isACR(name) && a.matches(name):
		at.Warnf("containerd would offer the ACR provider's credentials to %s", others).
			Hintf("remove that mirror, or list only other registries in kubelet.acrCredentialProvider.matchImages")
	case name == registry.Default && slices.ContainsFunc(a.patterns(), all.lacksEntry):
		at.Warnf("for an ACR without an entry of its own, containerd would offer the ACR provider's credentials to %s", others).
			Hintf("list your ACRs in kubelet.acrCredentialProvider.matchImages, and give each an entry with mirrors: []")
	}
}

// checkSandbox cannot tell whether an ACR allows anonymous pulls, but one that the provider is there for hardly does.
func (a ACRProvider) checkSandbox(image string, all routes, at diag.Report) {
	normalized, err := registry.NormalizeImage(image)
	if err != nil {
		return // containerd's section refuses it
	}
	name, _, _ := strings.Cut(normalized, "/")
	needsProvider := func(e registry.Endpoint) bool {
		host := hostOf(e)
		return isACR(host) && host != publicACR && e.Credentials.IsZero() && (a.matches(host) || a.RegistryMirrors[name] == host)
	}
	if route := all.of(name); !slices.ContainsFunc(route, func(e registry.Endpoint) bool { return !needsProvider(e) }) {
		at.Warnf("containerd pulls the pause image without the ACR provider, so no pod starts unless %s allows anonymous pulls", hostOf(route[0])).
			Hintf("use a public pause image, or give that host credentials in containerd.registries")
	}
}

// matches reports whether the kubelet calls the provider for some images of a registry. Like its URLsMatch, it
// compares names part by part.
func (a ACRProvider) matches(host string) bool {
	return slices.ContainsFunc(a.patterns(), func(pattern string) bool {
		pattern, _, _ = strings.Cut(pattern, "/")
		matched, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(host, ".", "/")) // a bad pattern matches nothing
		return matched
	})
}

func isACR(host string) bool {
	return strings.HasSuffix(strings.TrimSuffix(host, path.Ext(host)), ".azurecr")
}

// routes are containerd's endpoints, by the registry that has an entry for them.
type routes map[string][]registry.Endpoint

// of returns the endpoints that containerd asks for a registry's images. There is at least one.
func (all routes) of(name string) []registry.Endpoint {
	if own := all[name]; len(own) > 0 {
		return own
	}
	upstream := registry.Endpoint{URL: registry.Upstream(name).URL()}
	route := slices.Clone(all[registry.Default])
	if len(route) == 0 {
		return []registry.Endpoint{upstream}
	}
	if i := slices.IndexFunc(route, func(e registry.Endpoint) bool { return e.URL == "" }); i >= 0 {
		route[i] = upstream
	}
	return route
}

func (all routes) hostsOutsideACR(name string) []string {
	var hosts []string
	for _, e := range all.of(name) {
		if host := hostOf(e); host != "" && !isACR(host) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// lacksEntry reports whether a pattern of images covers a registry that only _default serves. A wildcard always does.
func (all routes) lacksEntry(pattern string) bool {
	host, _, _ := strings.Cut(pattern, "/")
	return all[host] == nil
}

// hostOf is empty for the upstream of _default.
func hostOf(e registry.Endpoint) string {
	u, err := url.Parse(e.URL)
	if err != nil { // a name that is refused elsewhere
		return ""
	}
	return strings.TrimSuffix(u.Host, ":443")
}
