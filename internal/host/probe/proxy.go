package probe

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
)

// Proxy connects to each proxy. Only the other probes, which go through it, show whether it takes its password.
// Without a proxy the result is OK.
func (n Network) Proxy(ctx context.Context) Result {
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	config := *n.proxy
	if config.HTTPProxy == "" && config.HTTPSProxy == "" {
		return result(OK, "no proxy is configured")
	}
	config.NoProxy = ""
	// The library hands out a parsed proxy only in answer to a URL.
	plain, _ := config.ProxyFunc()(&url.URL{Scheme: "http", Host: "any.invalid"})
	secure, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: "any.invalid"})
	if plain == nil && config.HTTPProxy != "" || secure == nil && config.HTTPSProxy != "" {
		return result(ProxyFailed, "the proxy's address is not a URL")
	}
	proxies := slices.DeleteFunc([]*url.URL{secure, plain}, func(u *url.URL) bool { return u == nil })
	for _, proxy := range slices.CompactFunc(proxies, func(a, b *url.URL) bool { return a.Host == b.Host }) {
		port := cmp.Or(proxy.Port(), map[string]string{"http": "80", "https": "443"}[proxy.Scheme], "1080")
		conn, err := n.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), port))
		if err != nil {
			return proxyError(proxy, err)
		}
		_ = conn.Close()
	}
	return unverified("the proxy %s accepts connections", proxies[0].Host)
}

func proxyError(proxy *url.URL, err error) Result {
	return result(ProxyFailed, "the proxy cannot be used: %s", classify(proxy.Host, err).Detail)
}

func tunnelError(proxy *url.URL, target string, status int) error {
	switch {
	case status == http.StatusOK:
		return nil
	case status == http.StatusProxyAuthRequired && proxy.User == nil:
		return result(ProxyFailed, "the proxy %s wants a user and password (%s)", proxy.Host, statusText(status))
	case status == http.StatusProxyAuthRequired:
		return result(ProxyFailed, "the proxy %s refuses its user and password (%s)", proxy.Host, statusText(status))
	}
	return result(ProxyFailed, "the proxy %s answers %s for %s", proxy.Host, statusText(status), target)
}

// isProxyStatus tells the proxy's own answer to a plain HTTP request from one that it passes on.
func isProxyStatus(status int) bool {
	return status == http.StatusProxyAuthRequired || status == http.StatusBadGateway || status == http.StatusGatewayTimeout
}
