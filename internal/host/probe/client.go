package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/route"
)

const (
	timeout        = 5 * time.Second
	maxBody        = 2 << 20
	maxRedirects   = 10
	parallelProbes = 16
)

// Network is the node's way out.
type Network struct {
	proxy *httpproxy.Config
	// roots are trusted besides the system's.
	roots []*x509.Certificate
	// Tests bring their own connect, which resolves only their names.
	connect func(ctx context.Context, network, hostPort string) (net.Conn, error)
	timeout time.Duration
}

// Through returns the network as a program with these variables sees it.
func Through(env []envfile.Var) Network {
	return Network{proxy: route.Config(env), connect: new(net.Dialer).DialContext, timeout: timeout}
}

// Trusting adds CAs that the system's bundle may not have yet. An API server is still held to the cluster's CA.
func (n Network) Trusting(roots []*x509.Certificate) Network {
	n.roots = roots
	return n
}

// dial gives up before the probe does, so that its error still says whether DNS, the proxy or the host was silent.
func (n Network) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, n.timeout*4/5)
	defer cancel()
	return n.connect(ctx, network, hostPort)
}

// client sends a probe's requests. Its errors are Results.
type client struct {
	transport *http.Transport
	// proxyFor returns nil for a URL that is reached directly.
	proxyFor func(*url.URL) (*url.URL, error)
}

func (n Network) client(config *tls.Config) *client {
	c := &client{proxyFor: n.proxy.ProxyFunc()}
	c.transport = &http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return c.proxyFor(r.URL) },
		DialContext: n.dial,
		OnProxyConnectResponse: func(_ context.Context, proxy *url.URL, request *http.Request, response *http.Response) error {
			return tunnelError(proxy, request.Host, response.StatusCode)
		},
		TLSClientConfig:   config,
		DisableKeepAlives: true,
	}
	return c
}

func (c *client) get(ctx context.Context, target, authorization string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil || request.URL.Host == "" {
		return nil, result(HTTP, "the address is not a URL")
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return c.RoundTrip(request)
}

// RoundTrip follows redirects, and returns a response whose body has been read, so that nobody need close it.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	defer c.transport.CloseIdleConnections() // a handshake under way outlives its request otherwise
	current := request.URL
	httpClient := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		current = next.URL
		return checkRedirect(next, via)
	}}
	// A host that does not answer the handshake is the host's fault, even behind a proxy.
	var tunnelled atomic.Bool
	trace := &httptrace.ClientTrace{
		GetConn:           func(string) { tunnelled.Store(false) },
		TLSHandshakeStart: func() { tunnelled.Store(true) },
	}
	request = request.Clone(httptrace.WithClientTrace(request.Context(), trace))
	request.Header.Set("User-Agent", "nodeagent")
	response, err := httpClient.Do(request)
	proxy, _ := c.proxyFor(current)
	if err != nil {
		return nil, explain(err, current, proxy, tunnelled.Load())
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	_ = response.Body.Close()
	if err != nil {
		return nil, classify(current.Host, err)
	}
	if proxy != nil && current.Scheme == "http" && isProxyStatus(response.StatusCode) {
		return nil, tunnelError(proxy, current.Host, response.StatusCode)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// explain decides whether an error is the proxy's or the target's.
func explain(err error, target, proxy *url.URL, tunnelled bool) error {
	if _, named := errors.AsType[Result](err); named || proxy == nil {
		return classify(target.Host, err)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && (e.Op == "proxyconnect" || e.Op == "socks connect") {
		return proxyError(proxy, e.Err)
	}
	r := classify(target.Host, err)
	if r.Kind != Timeout && target.Scheme == "https" && !tunnelled {
		return proxyError(proxy, err)
	}
	r.Detail += " (through the proxy " + proxy.Host + ")"
	return r
}

// checkRedirect is stricter than net/http, which takes credentials along to other ports and to subdomains.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= maxRedirects:
		return result(HTTP, "%s redirects more than %d times", first.Host, maxRedirects)
	case sameOrigin(first, next.URL):
	case next.Method == http.MethodPost:
		return result(HTTP, "%s redirects the login to %s, which was not sent the credentials", first.Host, next.URL.Host)
	default:
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return nil
}

// sameOrigin allows a step up from http to https, and none down.
func sameOrigin(from, to *url.URL) bool {
	return from.Host == to.Host && (to.Scheme == from.Scheme || to.Scheme == "https")
}
