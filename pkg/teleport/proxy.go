package teleport

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/route"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// proxyFile holds the proxy variables, with each URL in a form that Teleport can dial.
func (c Config) proxyFile(env []envfile.Var) desired.File {
	vars := slices.Clone(env)
	for i, v := range vars {
		if !strings.EqualFold(v.Name, "NO_PROXY") {
			vars[i].Value, vars[i].Display = dialable(v.Value), dialable(v.Display)
		}
	}
	file := desired.File{Path: envFile, Mode: 0o600}
	file.Content, file.Display = envfile.Encode(vars)
	// The first release wrote the URLs as they were given. A Teleport that got through with them may have
	// sessions, and needs no restart. It tries HTTPS_PROXY and then HTTP_PROXY (GetProxyURL in api/utils).
	used := cmp.Or(route.Proxy(env, "https", c.ProxyServer), route.Proxy(env, "http", c.ProxyServer))
	if used == nil || dialable(used.String()) == used.String() {
		file.Superseded, _ = envfile.Encode(env)
	}
	return file
}

// dialable spells out what Go's own client assumes and Teleport's dialer (api/client/proxy.go) does not:
// the default port, and that socks5h is socks5. Both leave it to the proxy to resolve names. The user and
// password keep their bytes, and may be redacted.
func dialable(proxy string) string {
	scheme, rest, _ := strings.Cut(proxy, "://")
	if strings.EqualFold(scheme, "socks5h") {
		scheme = "socks5"
	}
	defaultPort, known := map[string]string{"http": "80", "https": "443", "socks5": "1080"}[strings.ToLower(scheme)]
	if !known {
		return proxy
	}
	host := url.URL{Host: strings.TrimSuffix(redact.Address(proxy), "/")}
	if host.Port() == "" {
		rest = strings.TrimRight(rest, ":/") + ":" + defaultPort
	}
	return scheme + "://" + rest
}
