package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
)

const (
	timeout      = 5 * time.Second
	maxBody      = 1 << 20
	maxRedirects = 10
)

// network is the way out. Tests bring their own resolver.
type network struct {
	resolve func(ctx context.Context, host string) ([]string, error)
	timeout time.Duration
}

func system() network { return network{resolve: net.DefaultResolver.LookupHost, timeout: timeout} }

// dial resolves apart from connecting, and gives each step a deadline before the probe's own, so that a silent
// DNS server, a silent proxy and a silent host can be told apart.
func (n network) dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, n.timeout*4/5)
	defer cancel()
	addresses := []string{host}
	if net.ParseIP(host) == nil {
		if addresses, err = n.resolve(ctx, host); err != nil {
			return nil, err
		}
	}
	return dialAny(ctx, addresses, port)
}

// dialAny tries all addresses at once: one that swallows packets must not use up the time of the others.
func dialAny(ctx context.Context, addresses []string, port string) (conn net.Conn, err error) {
	type attempt struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts := make(chan attempt)
	for _, address := range addresses {
		go func() {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address, port))
			attempts <- attempt{conn, err}
		}()
	}
	for range addresses {
		switch a := <-attempts; {
		case a.err != nil:
			err = a.err
		case conn == nil:
			conn = a.conn
			cancel()
		default:
			_ = a.conn.Close()
		}
	}
	if conn != nil {
		return conn, nil
	}
	return nil, err
}

// client sends a probe's requests. Its errors are failures.
type client struct {
	transport *http.Transport
	// proxyFor returns nil for a URL that is reached directly.
	proxyFor func(*url.URL) (*url.URL, error)
}

func (n network) client(config *tls.Config, proxy []envfile.Var) *client {
	c := &client{proxyFor: proxyConfig(proxy).ProxyFunc()}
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

// answer is a response that has been read and closed.
type answer struct {
	status int
	header http.Header
	body   []byte
	// from is the URL that answered, after any redirects.
	from *url.URL
}

func (c *client) get(ctx context.Context, target, authorization string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil || request.URL.Host == "" {
		return answer{}, fail(HTTP, "the address is not a URL")
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return c.do(request)
}

func (c *client) do(request *http.Request) (answer, error) {
	defer c.transport.CloseIdleConnections() // a handshake under way outlives its request otherwise
	current := request.URL
	httpClient := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		current = next.URL
		return checkRedirect(next, via)
	}}
	request.Header.Set("User-Agent", "nodeagent")
	// A host that does not answer the handshake is the host's fault, even behind a proxy.
	var tunnelled atomic.Bool
	trace := &httptrace.ClientTrace{
		GetConn:           func(string) { tunnelled.Store(false) },
		TLSHandshakeStart: func() { tunnelled.Store(true) },
	}
	response, err := httpClient.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	proxy, _ := c.proxyFor(current)
	if err != nil {
		return answer{}, explain(err, current, proxy, tunnelled.Load())
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return answer{}, failure{classify(current.Host, err)}
	}
	if proxy != nil && current.Scheme == "http" && isProxyStatus(response.StatusCode) {
		return answer{}, tunnelError(proxy, current.Host, response.StatusCode)
	}
	return answer{status: response.StatusCode, header: response.Header, body: body, from: current}, nil
}

// explain lays an error at the proxy's door or at the target's.
func explain(err error, target, proxy *url.URL, tunnelled bool) error {
	if _, named := errors.AsType[failure](err); named || proxy == nil {
		return failure{classify(target.Host, err)}
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && (e.Op == "proxyconnect" || e.Op == "socks connect") {
		return proxyError(proxy, e.Err)
	}
	r := classify(target.Host, err)
	if r.Kind != Timeout && target.Scheme == "https" && !tunnelled {
		return proxyError(proxy, err)
	}
	r.Detail += " (through the proxy " + proxy.Host + ")"
	return failure{r}
}

// checkRedirect is stricter than net/http, which takes credentials along to other ports and to subdomains.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= maxRedirects:
		return fail(HTTP, "%s redirects more than %d times", first.Host, maxRedirects)
	case sameOrigin(first, next.URL):
	case next.Method == http.MethodPost:
		return fail(HTTP, "%s redirects the login to %s, which was not sent the credentials", first.Host, next.URL.Host)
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
