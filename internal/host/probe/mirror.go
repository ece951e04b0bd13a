package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/containerd/containerd/remotes/docker/auth"
	"golang.org/x/sync/errgroup"

	"github.com/nodeagent/nodeagent/internal/format/registry"
)

// Mirror logs in to an endpoint as containerd would, and pulls nothing. So it shows that credentials are
// valid, but not which repositories they may read. An endpoint without a URL is not asked, and is OK.
func (n Network) Mirror(ctx context.Context, e registry.Endpoint) Result {
	if e.URL == "" {
		return unverified("not asked, because it differs from image to image")
	}
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	r, err := n.logIn(ctx, e)
	if err != nil {
		return classify(e.URL, err)
	}
	return r
}

// Mirrors is Mirror for many endpoints, several at a time.
func (n Network) Mirrors(ctx context.Context, endpoints []registry.Endpoint) []Result {
	results := make([]Result, len(endpoints))
	var group errgroup.Group
	group.SetLimit(parallelProbes)
	for i, e := range endpoints {
		group.Go(func() error {
			results[i] = n.Mirror(ctx, e)
			return nil
		})
	}
	_ = group.Wait() // a failure is in its Result
	return results
}

// login is one attempt to be let in at a registry's URL.
type login struct {
	*client
	url      *url.URL
	endpoint registry.Endpoint
	// secret is empty without credentials; user is empty for an identity token too.
	user, secret string
}

func (n Network) logIn(ctx context.Context, e registry.Endpoint) (Result, error) {
	config, err := n.tlsConfig(e)
	if err != nil {
		return Result{}, err
	}
	user, secret, ok := e.Credentials.Login()
	if !ok && !e.Credentials.IsZero() {
		return result(Unauthorized, "the credentials are empty, malformed or were not read"), nil
	}
	l := login{client: n.forEndpoint(e).client(config), endpoint: e, user: user, secret: secret}
	if l.url, err = url.Parse(e.URL); err != nil {
		return result(HTTP, "the address is not a URL"), nil
	}
	answer, err := l.askAnonymously(ctx)
	switch {
	case err != nil:
		return Result{}, err
	case answer.StatusCode == http.StatusOK && secret != "":
		return unverified("%s answers without asking for the credentials", l.url.Host), nil
	case answer.StatusCode == http.StatusOK:
		return result(OK, "%s answers", l.url.Host), nil
	case answer.StatusCode != http.StatusUnauthorized:
		return l.verdict(answer), nil
	case secret != "" && !sameOrigin(l.url, answer.Request.URL):
		return result(Unauthorized, "%s redirects to %s, which asks for credentials and has none; make that the endpoint", l.url.Host, answer.Request.URL.Host), nil
	}
	l.url = answer.Request.URL
	for _, c := range auth.ParseAuthHeader(answer.Header) {
		switch c.Scheme {
		case auth.BearerAuth:
			return l.bearer(ctx, c)
		case auth.BasicAuth:
			return l.basic(ctx)
		}
	}
	return result(Unauthorized, "%s answers 401 without a Basic or Bearer challenge", l.url.Host), nil
}

// askAnonymously tries the root first, because below /v2/ a registry knows only repositories. It tries
// the endpoint's own path only where a proxy in front guards or serves nothing else.
func (l *login) askAnonymously(ctx context.Context) (*http.Response, error) {
	prefix, below, _ := strings.Cut(l.url.Path, "/v2/")
	if below == "" {
		return l.get(ctx, l.url.String(), "")
	}
	root := *l.url
	root.Path = prefix + "/v2/"
	atRoot, err := l.get(ctx, root.String(), "")
	if err != nil || atRoot.StatusCode == http.StatusUnauthorized {
		return atRoot, err
	}
	atPath, err := l.get(ctx, l.url.String(), "")
	if err == nil && atRoot.StatusCode == http.StatusOK && atPath.StatusCode != http.StatusUnauthorized {
		return atRoot, nil
	}
	return atPath, err
}

func (l *login) basic(ctx context.Context) (Result, error) {
	if l.user == "" {
		return result(Unauthorized, "%s asks for a username and password, and has none", l.url.Host), nil
	}
	answer, err := l.get(ctx, l.url.String(), "Basic "+base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.secret)))
	if err != nil {
		return Result{}, err
	}
	return l.verdict(answer), nil
}

// verdict judges the registry's last answer.
func (l *login) verdict(answer *http.Response) Result {
	host := answer.Request.URL.Host
	// Past the login, a path that is not the API's root may well hold nothing.
	passed := answer.StatusCode == http.StatusNotFound && !strings.HasSuffix(l.url.Path, "/v2/")
	switch {
	case answer.StatusCode == http.StatusOK && l.secret != "":
		return result(OK, "%s accepts the credentials", l.url.Host)
	case answer.StatusCode == http.StatusOK:
		return result(OK, "%s answers", l.url.Host)
	case passed:
		return unverified("%s answers, but only a pull can show whether the path is right", host)
	case answer.StatusCode == http.StatusUnauthorized && l.secret != "":
		return result(Unauthorized, "%s refuses the credentials (%s)", host, statusText(answer.StatusCode))
	case isDenial(answer.StatusCode):
		return result(Unauthorized, "%s denies access (%s)", host, statusText(answer.StatusCode))
	}
	return result(HTTP, "%s answers %s", host, statusText(answer.StatusCode))
}

// forEndpoint returns the network as containerd sees it for one endpoint.
func (n Network) forEndpoint(e registry.Endpoint) Network {
	if connect := n.connect; e.DialTimeout > 0 {
		n.connect = func(ctx context.Context, network, hostPort string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, e.DialTimeout)
			defer cancel()
			return connect(ctx, network, hostPort)
		}
	}
	return n
}

func (n Network) tlsConfig(e registry.Endpoint) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: e.SkipVerify}
	if !e.CA.IsZero() || len(n.roots) > 0 {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		for _, root := range n.roots {
			config.RootCAs.AddCert(root)
		}
		if !e.CA.IsZero() && !config.RootCAs.AppendCertsFromPEM([]byte(e.CA.Reveal())) {
			return nil, result(TLS, "the CA holds no PEM certificate")
		}
	}
	if !e.ClientCertificate.IsZero() {
		pair, err := tls.X509KeyPair([]byte(e.ClientCertificate.Reveal()), []byte(e.ClientKey.Reveal()))
		if err != nil {
			return nil, result(TLS, "the client certificate and key are not a matching pair in PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
