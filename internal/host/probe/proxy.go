package probe

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/route"
)

// Proxy connects to each proxy in the environment given. With a target, HOST:PORT, it also has the proxy for
// https open a tunnel to it, whatever NO_PROXY says; only that shows whether the proxy takes its password.
// Every failure is ProxyFailed or Timeout. Without a proxy the result is OK.
func Proxy(ctx context.Context, proxy []envfile.Var, target string) Result {
	return system().proxy(ctx, proxy, target)
}

func (n network) proxy(ctx context.Context, vars []envfile.Var, target string) Result {
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	config := route.Config(vars)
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
			return classify(proxy.Host, proxyError(proxy, err))
		}
		_ = conn.Close()
	}
	if target == "" || secure == nil {
		return unverified("the proxy %s accepts connections", proxies[0].Host)
	}
	return n.tunnel(ctx, secure, target)
}

// tunnel stops at the proxy's answer, so the target is sent nothing.
func (n network) tunnel(ctx context.Context, proxy *url.URL, target string) Result {
	opened := result(OK, "the proxy %s opens a tunnel to %s", proxy.Host, target)
	c := n.client(nil, nil)
	c.proxyFor = func(*url.URL) (*url.URL, error) { return proxy, nil }
	c.transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		return cmp.Or(tunnelError(proxy, target, response.StatusCode), error(failure{opened}))
	}
	_, err := c.get(ctx, "https://"+target, "")
	// A SOCKS proxy gives no such answer to stop at, so the target's own counts.
	if f, ok := errors.AsType[failure](err); ok && (f.Kind == ProxyFailed || f.Kind == Timeout) {
		return f.Result
	}
	return opened
}

func proxyError(proxy *url.URL, err error) error {
	return fail(ProxyFailed, "the proxy cannot be used: %s", classify(proxy.Host, err).Detail)
}

func tunnelError(proxy *url.URL, target string, status int) error {
	switch {
	case status == http.StatusOK:
		return nil
	case status == http.StatusProxyAuthRequired && proxy.User == nil:
		return fail(ProxyFailed, "the proxy %s wants a user and password (%s)", proxy.Host, statusText(status))
	case status == http.StatusProxyAuthRequired:
		return fail(ProxyFailed, "the proxy %s refuses its user and password (%s)", proxy.Host, statusText(status))
	}
	return fail(ProxyFailed, "the proxy %s answers %s for %s", proxy.Host, statusText(status), target)
}

// isProxyStatus tells the proxy's own answer to a plain HTTP request from one that it passes on.
func isProxyStatus(status int) bool {
	return status == http.StatusProxyAuthRequired || status == http.StatusBadGateway || status == http.StatusGatewayTimeout
}
