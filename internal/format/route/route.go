// Package route says which proxy a Go program picks from its environment.
package route

import (
	"net/url"

	"golang.org/x/net/http/httpproxy"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
)

// Proxy returns the proxy for a scheme and a HOST[:PORT], or nil for a direct connection.
func Proxy(env []envfile.Var, scheme, host string) *url.URL {
	var c httpproxy.Config
	c.HTTPProxy, _ = envfile.Lookup(env, "HTTP_PROXY")
	c.HTTPSProxy, _ = envfile.Lookup(env, "HTTPS_PROXY")
	c.NoProxy, _ = envfile.Lookup(env, "NO_PROXY")
	proxy, _ := c.ProxyFunc()(&url.URL{Scheme: scheme, Host: host}) // it fails only in a CGI script
	return proxy
}
