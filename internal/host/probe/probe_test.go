package probe

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/route"
)

// The certificate of httptest's servers is valid for this name and its subdomains. It is never looked up.
const testHost = "example.com"

const password = "hunter2"

// loopback resolves testHost and its subdomains to 127.0.0.1, hangs on silent.test, and knows no other name.
func loopback(env ...envfile.Var) Network {
	return Network{proxy: route.Config(env), timeout: time.Minute, connect: func(ctx context.Context, network, hostPort string) (net.Conn, error) {
		host, port, _ := net.SplitHostPort(hostPort)
		switch {
		case strings.HasSuffix(host, testHost), host == "127.0.0.1":
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
		case host == "silent.test":
			<-ctx.Done()
			return nil, &net.DNSError{Name: host, Err: "i/o timeout", IsTimeout: true}
		}
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}}
}

func impatient() Network {
	n := loopback()
	n.timeout = 500 * time.Millisecond
	return n
}

// site is a test server under the name testHost.
type site struct {
	*httptest.Server
	host string
}

// serve serves plain HTTP when config is nil.
func serve(t *testing.T, config *tls.Config, handler http.HandlerFunc) site {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	if s.TLS = config; config != nil {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return site{s, strings.Replace(s.Listener.Addr().String(), "127.0.0.1", testHost, 1)}
}

func serveTLS(t *testing.T, handler http.HandlerFunc) site { return serve(t, &tls.Config{}, handler) }

func (s site) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
}

func respond(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func closedPort(t *testing.T) string {
	s := serve(t, nil, hang)
	s.Close()
	return s.host
}

func want(t *testing.T, got Result, kind Kind, detail string) {
	t.Helper()
	if got.Kind != kind || !strings.Contains(got.Detail, detail) || strings.Contains(got.Detail, password) {
		t.Errorf("got %+v, want %s with %q", got, kind, detail)
	}
}

func TestAPIServer(t *testing.T) {
	date := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	start := func(status int) site {
		return serveTLS(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", date.Format(http.TimeFormat))
			w.WriteHeader(status)
		})
	}
	ready, closed, sick := start(http.StatusOK), start(http.StatusUnauthorized), start(http.StatusInternalServerError)
	for name, tc := range map[string]struct {
		host       string
		ca         []byte
		kind       Kind
		unverified bool
	}{
		"ready":              {ready.host, ready.ca(), OK, false},
		"no anonymous users": {closed.host, ready.ca(), OK, false},
		"not ready":          {sick.host, ready.ca(), HTTP, false},
		"before the join":    {ready.host, nil, OK, true},
		"wrong certificate":  {"not" + ready.host, ready.ca(), TLS, false},
	} {
		got := loopback().APIServer(t.Context(), tc.host, tc.ca)
		if got.Kind != tc.kind || got.Unverified != tc.unverified || !got.Date.Equal(date) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	want(t, loopback().APIServer(t.Context(), ready.host, []byte("junk")), TLS, "no PEM")
	want(t, loopback().APIServer(t.Context(), "missing.test:6443", nil), DNS, "missing.test")
}

// serveProxy tunnels to testHost for the user u, and counts on tests to name no other host.
func serveProxy(t *testing.T) site {
	return serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, got, _ := r.BasicAuth(); got != password {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		target, err := loopback().dial(r.Context(), "tcp", r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _, _ = client.Close(), target.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, target) }()
		_, _ = io.Copy(target, client)
	})
}

func through(proxy string) []envfile.Var {
	return []envfile.Var{{Name: "HTTPS_PROXY", Value: "http://" + proxy}, {Name: "http_proxy", Value: "http://" + proxy}}
}

func TestThroughAProxy(t *testing.T) {
	api, proxy := serveTLS(t, respond(http.StatusOK)), serveProxy(t)
	good := through("u:" + password + "@" + proxy.host)
	ask := func(host string, vars []envfile.Var) Result {
		return loopback(vars...).APIServer(t.Context(), host, api.ca())
	}

	want(t, ask(api.host, good), OK, "")
	want(t, ask("not"+api.host, good), TLS, "through the proxy")
	want(t, ask("missing.test:443", good), ProxyFailed, "502")
	want(t, ask(api.host, through(proxy.host)), ProxyFailed, "wants a user")
	want(t, ask(api.host, through("u:"+password+"x@"+proxy.host)), ProxyFailed, "refuses its user")
	want(t, ask(api.host, through("u:"+password+"@missing.test:3128")), ProxyFailed, "missing.test does not exist")
	want(t, ask(api.host, through(closedPort(t))), ProxyFailed, "connection refused")
	want(t, ask(api.host, append(through(closedPort(t)), envfile.Var{Name: "NO_PROXY", Value: testHost})), OK, "")
	want(t, loopback(through(proxy.host)...).Mirror(t.Context(), endpoint("http://"+api.host+"/v2/")), ProxyFailed, "407")

	t.Setenv("HTTPS_PROXY", "http://"+closedPort(t))
	want(t, ask(api.host, nil), OK, "")
}

func TestProxy(t *testing.T) {
	good := append(through("u:"+password+"@"+serveProxy(t).host), envfile.Var{Name: "NO_PROXY", Value: "*"})
	ask := func(vars []envfile.Var) Result { return loopback(vars...).Proxy(t.Context()) }

	want(t, ask(nil), OK, "no proxy")
	want(t, ask(good), OK, "accepts connections")
	want(t, ask(append(good, envfile.Var{Name: "HTTP_PROXY", Value: closedPort(t)})), ProxyFailed, "connection refused")
	want(t, ask(through("u:"+password+"@missing.test")), ProxyFailed, "does not exist")
}

func TestASilentProxy(t *testing.T) {
	n := impatient()
	n.proxy = route.Config(through(serve(t, nil, hang).host))
	want(t, n.APIServer(t.Context(), closedPort(t), nil), Timeout, "through the proxy")
}
