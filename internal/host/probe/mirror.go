package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/registry"
)

// Mirror logs in to an endpoint as containerd would, and pulls nothing. So it shows that credentials are
// valid, but not which repositories they may read. An endpoint without a URL is not asked, and is OK.
func Mirror(ctx context.Context, e registry.Endpoint, proxy []envfile.Var) Result {
	return system().mirror(ctx, e, proxy)
}

func (n network) mirror(ctx context.Context, e registry.Endpoint, proxy []envfile.Var) Result {
	if e.URL == "" {
		return unverified("not asked, because it differs from image to image")
	}
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	r, err := n.logIn(ctx, e, proxy)
	if err != nil {
		return classify(e.URL, err)
	}
	return r
}

// login is one attempt to be let in at a registry's URL.
type login struct {
	*client
	url *url.URL
	// secret is empty without credentials; user is empty for an identity token too.
	user, secret string
}

func (n network) logIn(ctx context.Context, e registry.Endpoint, proxy []envfile.Var) (Result, error) {
	config, err := tlsConfig(e)
	if err != nil {
		return Result{}, err
	}
	user, secret, ok := e.Credentials.Login()
	if !ok && !e.Credentials.IsZero() {
		return result(Unauthorized, "the credentials are empty, malformed or were not read"), nil
	}
	l := login{client: n.client(config, proxy), user: user, secret: secret}
	if l.url, err = url.Parse(e.URL); err != nil {
		return result(HTTP, "the address is not a URL"), nil
	}
	a, err := l.knock(ctx)
	switch {
	case err != nil:
		return Result{}, err
	case a.status == http.StatusOK && secret != "":
		return unverified("%s answers without asking for the credentials", l.url.Host), nil
	case a.status == http.StatusOK:
		return result(OK, "%s answers", l.url.Host), nil
	case a.status != http.StatusUnauthorized:
		return l.verdict(a), nil
	case secret != "" && !sameOrigin(l.url, a.from):
		return result(Unauthorized, "%s redirects to %s, which asks for credentials and has none; make that the endpoint", l.url.Host, a.from.Host), nil
	}
	l.url = a.from
	for _, c := range parseChallenges(a.header.Values("WWW-Authenticate")) {
		switch c.scheme {
		case "bearer":
			return l.bearer(ctx, c)
		case "basic":
			return l.basic(ctx)
		}
	}
	return result(Unauthorized, "%s answers 401 without a Basic or Bearer challenge", l.url.Host), nil
}

// knock asks without credentials. Below /v2/ a registry knows only repositories, so the root comes first,
// and the endpoint's own path only where a proxy in front guards or serves nothing else.
func (l *login) knock(ctx context.Context) (answer, error) {
	prefix, below, _ := strings.Cut(l.url.Path, "/v2/")
	if below == "" {
		return l.get(ctx, l.url.String(), "")
	}
	root := *l.url
	root.Path = prefix + "/v2/"
	atRoot, err := l.get(ctx, root.String(), "")
	if err != nil || atRoot.status == http.StatusUnauthorized {
		return atRoot, err
	}
	atPath, err := l.get(ctx, l.url.String(), "")
	if err == nil && atRoot.status == http.StatusOK && atPath.status != http.StatusUnauthorized {
		return atRoot, nil
	}
	return atPath, err
}

func (l *login) basic(ctx context.Context) (Result, error) {
	if l.user == "" {
		return result(Unauthorized, "%s asks for a username and password, and has none", l.url.Host), nil
	}
	a, err := l.get(ctx, l.url.String(), l.basicHeader())
	if err != nil {
		return Result{}, err
	}
	return l.verdict(a), nil
}

func (l *login) basicHeader() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.secret))
}

// verdict judges the registry's last answer.
func (l *login) verdict(a answer) Result {
	host := a.from.Host
	// Past the login, a path that is not the API's root may well hold nothing.
	passed := a.status == http.StatusNotFound && !strings.HasSuffix(l.url.Path, "/v2/")
	switch {
	case a.status == http.StatusOK && l.secret != "":
		return result(OK, "%s accepts the credentials", l.url.Host)
	case a.status == http.StatusOK:
		return result(OK, "%s answers", l.url.Host)
	case passed:
		return unverified("%s answers, but only a pull can show whether the path is right", host)
	case a.status == http.StatusUnauthorized && l.secret != "":
		return result(Unauthorized, "%s refuses the credentials (%s)", host, statusText(a.status))
	case isDenial(a.status):
		return result(Unauthorized, "%s denies access (%s)", host, statusText(a.status))
	}
	return result(HTTP, "%s answers %s", host, statusText(a.status))
}

func tlsConfig(e registry.Endpoint) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: e.SkipVerify}
	if !e.CA.IsZero() {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(e.CA.Reveal())) {
			return nil, fail(TLS, "the CA holds no PEM certificate")
		}
	}
	if !e.ClientCertificate.IsZero() {
		pair, err := tls.X509KeyPair([]byte(e.ClientCertificate.Reveal()), []byte(e.ClientKey.Reveal()))
		if err != nil {
			return nil, fail(TLS, "the client certificate and key are not a matching pair in PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
