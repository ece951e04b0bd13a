package containerd

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// maxMirrors keeps the output linear in the config, since every registry may inherit the default's list.
const maxMirrors = 64

// route is one registry's endpoints in the order tried. It is never empty.
type route []hop

// hop is one endpoint on a route.
type hop struct {
	registry.Endpoint
	// address is zero for the upstream of the default entry.
	address   registry.Address
	allowHTTP bool
	// at is where the config gives the endpoint.
	at diag.Report
}

// inheritance is what the default entry lends to an entry that leaves it out. containerd itself reads only
// one entry, so a CA for one registry would otherwise take that registry off a closed network's mirror.
type inheritance struct {
	mirrors  []hop
	fallback bool
	ca       spec.Secret
}

// routes checks the registries and returns a route for each, sorted by name, with the credentials by host.
func (c Config) routes(r diag.Report) ([]route, logins) {
	all := c.Registries[registry.Default]
	inherited := inheritance{
		mirrors:  mirrorHops(all.Mirrors, r.At(registry.Default, "mirrors")),
		fallback: all.Fallback == nil || *all.Fallback,
		ca:       all.CA,
	}
	var routes []route
	for _, name := range slices.Sorted(maps.Keys(c.Registries)) {
		if !checkName(name, r) {
			continue
		}
		if route := c.Registries[name].route(name, inherited, r.At(name)); len(route) > 0 {
			routes = append(routes, route)
		}
	}
	return routes, shareLogins(routes)
}

func checkName(name string, r diag.Report) bool {
	err := registry.CheckName(name)
	switch {
	case err == nil && name != strings.ToLower(name):
		r.Key(name).Warnf("%q has upper case, so it matches only images that spell it just so", name).Hintf("did you mean %q?", strings.ToLower(name))
		return true
	case err == nil || name == registry.Default:
		return true
	case name == "*" || name == "default":
		r.Key(name).Errorf("%q is not a registry", name).Hintf("the entry for every registry is %s", registry.Default)
	case strings.Contains(name, "@"): // what comes before it may be a password
		r.Key(name).Errorf("a registry's name holds no user or password").Hintf("move them to credentials")
	default:
		r.Key(name).Errorf("%q: %v", name, err).Hintf("write it as in an image's name, such as docker.io or registry.example.com:5000")
	}
	return false
}

func (g Registry) route(name string, inherited inheritance, r diag.Report) route {
	hops := slices.Clone(inherited.mirrors)
	if name != registry.Default && g.Mirrors != nil {
		hops = mirrorHops(g.Mirrors, r.At("mirrors"))
	}
	if name == registry.DockerHubAPI && len(g.Mirrors) > 0 {
		r.Warnf("these mirrors serve only images whose names start with %s", name).
			Hintf("Docker Hub's images are looked up as %s", registry.DockerHub)
	}
	fallback := inherited.fallback
	if g.Fallback != nil {
		fallback = *g.Fallback
	}

	upstream := g.upstream(name, r)
	listed := false
	for i := range hops {
		if hops[i].address.Serves(name) {
			hops[i].standFor(upstream, inherited.ca)
			listed = true
		}
	}
	switch {
	case listed:
		if g.Fallback != nil && !fallback {
			r.At("fallback").Warnf("%s is still asked, because it is among its own mirrors", name).
				Hintf("take it out of the list to keep pulls away from it")
		}
	case fallback:
		upstream.CA = cmp.Or(upstream.CA, inherited.ca)
		hops = append(hops, upstream)
		if upstream.address.IsLoopback() && !upstream.hasTLS() {
			noteLoopback(name, r)
		}
	case len(hops) == 0 && len(g.Mirrors) == 0:
		r.Errorf("without mirrors and without fallback, nothing can be pulled").Hintf("add a mirror, or set fallback: true")
	case !upstream.Credentials.IsZero() || upstream.hasTLS():
		r.Warnf("these credentials and TLS settings are for the registry itself, which is never asked").
			Hintf("move them to the mirror, or set fallback: true")
	}
	for i := range hops {
		hops[i].Registry = name
	}
	return hops
}

// noteLoopback says that an entry ends the exception that containerd makes for a registry on the node itself.
func noteLoopback(name string, r diag.Report) {
	if _, port, _ := netname.CutPort(name); port == "" || port == "443" {
		r.Notef("with this entry %s needs a trusted certificate; without it containerd would take any", name).Hintf("give its CA in ca")
		return
	}
	r.Notef("with this entry %s is reached over verified https; without it containerd would use http", name).
		Hintf("for http, list http://%s among its mirrors", name)
}

func (g Registry) upstream(name string, r diag.Report) hop {
	h := newHop(Mirror{Credentials: g.Credentials, CA: g.CA, ClientCertificate: g.ClientCertificate, SkipVerify: g.SkipVerify}, r)
	h.Upstream = true
	if name != registry.Default {
		h.address = registry.Upstream(name)
		h.URL = h.address.URL()
	} else if g.Credentials != nil || g.ClientCertificate != nil || g.SkipVerify {
		r.Errorf("credentials, clientCertificate and skipVerify here would apply to any registry that a pod names").
			Hintf("set them on a mirror, or on one registry's entry")
	}
	return h
}

// mirrorHops leaves out the mirrors whose endpoint it refuses.
func mirrorHops(mirrors []Mirror, r diag.Report) []hop {
	if len(mirrors) > maxMirrors {
		r.Errorf("%d mirrors are more than the limit of %d", len(mirrors), maxMirrors).Hintf("keep the few that a pull should try")
		mirrors = mirrors[:maxMirrors]
	}
	var hops []hop
	for i, m := range mirrors {
		h := newHop(m, r.Index(i))
		at := r.Index(i).At("endpoint")
		address, err := registry.ParseAddress(m.Endpoint, m.OverridePath)
		if err != nil {
			at.Errorf("%v", err).Hintf("write it like https://mirror.example.com:5000")
			continue
		}
		if slices.ContainsFunc(hops, func(other hop) bool { return other.address == address }) {
			at.Errorf("%s is in the list twice", address.URL()).Hintf("remove one of them")
			continue
		}
		if address.Scheme == "http" && h.hasTLS() {
			at.Errorf("an http endpoint has no use for ca, clientCertificate or skipVerify").Hintf("use https, or remove them")
		}
		h.address = address
		h.URL = address.URL()
		hops = append(hops, h)
	}
	return hops
}

// newHop checks and copies everything but the address.
func newHop(m Mirror, r diag.Report) hop {
	h := hop{Endpoint: registry.Endpoint{CA: m.CA, SkipVerify: m.SkipVerify}, allowHTTP: m.AllowCredentialsOverHTTP, at: r}
	if m.Credentials != nil {
		m.Credentials.check(r.At("credentials"))
		h.Credentials = registry.Credentials(*m.Credentials)
	}
	h.Headers = checkHeaders(m.Headers, r.At("headers"))
	h.DialTimeout = checkDialTimeout(m.DialTimeout, r.At("dialTimeout"))
	checkCA(m.CA, r.At("ca"))
	if m.ClientCertificate != nil {
		m.ClientCertificate.check(r.At("clientCertificate"))
		h.ClientCertificate, h.ClientKey = m.ClientCertificate.Certificate, m.ClientCertificate.Key
	}
	if m.SkipVerify {
		r.At("skipVerify").Warnf("anyone on the way to this host can replace its images and read its credentials").
			Hintf("trust its certificate with ca instead")
	}
	return h
}

func (h *hop) hasTLS() bool { return !h.CA.IsZero() || !h.ClientCertificate.IsZero() || h.SkipVerify }

// standFor makes h, a list entry that is the registry itself, take the registry's settings where it has none.
func (h *hop) standFor(upstream hop, defaultCA spec.Secret) {
	h.Upstream = true
	if conflict(h.Credentials, upstream.Credentials) {
		upstream.at.At("credentials").Errorf("%s has other credentials among the mirrors", h.address.Host).
			Hintf("containerd keeps one set for each host; give it once")
	}
	h.Credentials = cmp.Or(h.Credentials, upstream.Credentials)
	if h.address.Scheme == "http" {
		if upstream.hasTLS() {
			upstream.at.Errorf("the registry is listed with http, so it has no use for ca, clientCertificate or skipVerify").
				Hintf("use https, or remove them")
		}
		return
	}
	h.CA = cmp.Or(h.CA, upstream.CA, defaultCA)
	h.SkipVerify = h.SkipVerify || upstream.SkipVerify
	if h.ClientCertificate.IsZero() {
		h.ClientCertificate, h.ClientKey = upstream.ClientCertificate, upstream.ClientKey
	}
}
