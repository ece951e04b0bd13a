// Package route says which proxy a Go program picks from its environment.
package route

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
)

// Proxy returns the proxy for a scheme and a HOST[:PORT], or nil for a direct connection.
func Proxy(env []envfile.Var, scheme, host string) *url.URL {
	proxy, _ := Config(env).ProxyFunc()(&url.URL{Scheme: scheme, Host: host}) // it fails only in a CGI script
	return proxy
}

// Config picks variables as Go programs such as containerd and the kubelet do.
func Config(env []envfile.Var) *httpproxy.Config {
	get := func(name string) string {
		upper, _ := envfile.Lookup(env, name)
		lower, _ := envfile.Lookup(env, strings.ToLower(name))
		return cmp.Or(upper, lower)
	}
	return &httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
}
