package probe

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func endpoint(url string) registry.Endpoint { return registry.Endpoint{URL: url} }

func user(secret string) registry.Credentials {
	return registry.Credentials{Username: "u", Password: spec.NewSecret(secret)}
}

func (s site) probe(t *testing.T, path string, credentials registry.Credentials) Result {
	e := registry.Endpoint{URL: "https://" + s.host + path, Credentials: credentials, CA: spec.NewSecret(string(s.ca()))}
	return loopback().Mirror(t.Context(), e)
}

func TestMirrorNamesWhatIsInTheWay(t *testing.T) {
	secure, plain := serveTLS(t, respond(http.StatusOK)), serve(t, nil, respond(http.StatusServiceUnavailable))
	dropping := serve(t, nil, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	looping := serve(t, nil, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?"+password, http.StatusFound) })
	ask := func(n Network, url string) Result { return n.Mirror(t.Context(), endpoint(url+"/v2/")) }

	want(t, secure.probe(t, "/v2/", registry.Credentials{}), OK, "answers")
	want(t, ask(loopback(), "https://missing.test"), DNS, "missing.test does not exist")
	want(t, ask(loopback(), "https://"+closedPort(t)), Refused, "connection refused")
	want(t, ask(loopback(), "http://"+dropping.host), Refused, "closed the connection")
	want(t, ask(loopback(), "https://"+secure.host), TLS, "certificate")
	want(t, ask(loopback(), "https://"+plain.host), TLS, "does not speak TLS")
	want(t, ask(loopback(), "http://"+plain.host), HTTP, "503")
	want(t, ask(loopback(), "http://"+looping.host), HTTP, "redirects")
	want(t, ask(impatient(), "http://"+serve(t, nil, hang).host), Timeout, "in time")
	want(t, ask(impatient(), "https://silent.test"), DNS, "could not be resolved")
	want(t, loopback().Mirror(t.Context(), registry.Endpoint{URL: secure.URL + "/v2/", SkipVerify: true}), OK, "")
	want(t, loopback().Mirror(t.Context(), endpoint("")), OK, "not asked")
}

func TestMirrorClientCertificate(t *testing.T) {
	s := serve(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}, respond(http.StatusOK))
	want(t, s.probe(t, "/v2/", registry.Credentials{}), TLS, "ended the handshake")

	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := spec.NewSecret(string(s.ca()))
	want(t, loopback().Mirror(t.Context(), registry.Endpoint{
		URL: s.URL + "/v2/", CA: certificate, ClientCertificate: certificate,
		ClientKey: spec.NewSecret(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}), OK, "")
}

func behindBasic(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, got, _ := r.BasicAuth(); got != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
			http.Error(w, "not "+got, http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func TestMirrorBasic(t *testing.T) {
	s := serveTLS(t, behindBasic(respond(http.StatusOK)))
	auth := spec.NewSecret(base64.StdEncoding.EncodeToString([]byte("u:" + password)))
	want(t, s.probe(t, "/v2/", user(password)), OK, "accepts the credentials")
	want(t, s.probe(t, "/v2/", registry.Credentials{Auth: auth}), OK, "accepts the credentials")
	want(t, s.probe(t, "/v2/", user(password+"x")), Unauthorized, "refuses the credentials")
	want(t, s.probe(t, "/v2/", registry.Credentials{}), Unauthorized, "has none")
	want(t, s.probe(t, "/v2/", registry.Credentials{Auth: spec.Secret{File: "/unread"}}), Unauthorized, "not read")
	if got := serveTLS(t, respond(http.StatusOK)).probe(t, "/v2/", user(password)); got.Kind != OK || !got.Unverified {
		t.Errorf("credentials that were never asked for: %+v", got)
	}
}

func TestMirrorWithAPath(t *testing.T) {
	at := func(path string, handler http.HandlerFunc) site {
		mux := http.NewServeMux()
		mux.Handle(path+"{$}", handler)
		return serveTLS(t, mux.ServeHTTP)
	}
	want(t, at("/v2/", respond(http.StatusOK)).probe(t, "/v2/proxy/", registry.Credentials{}), OK, "answers")
	for _, s := range []site{at("/v2/", behindBasic(respond(http.StatusOK))), at("/v2/proxy/", behindBasic(http.NotFound))} {
		want(t, s.probe(t, "/v2/proxy/", user(password)), OK, "")
		want(t, s.probe(t, "/v2/proxy/", user("wrong")), Unauthorized, "")
	}
	want(t, at("/v2/", respond(http.StatusOK)).probe(t, "/typo/v2/", registry.Credentials{}), HTTP, "404")
}

func jwt(claims string) string {
	return "h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s"
}

// tokens describes a registry with a token service.
type tokens struct {
	// user is the token for the right password. anyone, if set, is the one for no password.
	user, anyone string
	// lenient services take a wrong password for none.
	lenient bool
	noPOST  bool
	realm   string
}

func (s tokens) serve(t *testing.T) site {
	var serial atomic.Int64
	return serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		given += r.PostFormValue("password") + r.PostFormValue("refresh_token")
		switch {
		case r.URL.Path == "/v2/" && strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "):
		case r.URL.Path == "/v2/":
			realm := s.realm
			if realm == "" {
				realm = "https://" + r.Host + "/token"
			}
			w.Header().Add("WWW-Authenticate", `Basic realm="ignored"`)
			w.Header().Add("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="a,b"`, realm))
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost && s.noPOST:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.FormValue("service") != "a,b":
			w.WriteHeader(http.StatusInternalServerError)
		case given == password:
			_, _ = fmt.Fprintf(w, `{"access_token":%q}`, s.user)
		case s.anyone != "" && (given == "" || s.lenient):
			_, _ = fmt.Fprintf(w, `{"token":%[1]q,"access_token":%[1]q}`, strings.ReplaceAll(s.anyone, "SERIAL", fmt.Sprint(serial.Add(1))))
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

func TestMirrorBearer(t *testing.T) {
	identity := func(s string) registry.Credentials { return registry.Credentials{IdentityToken: spec.NewSecret(s)} }
	named, nameless := jwt(`{"sub":"u"}`), jwt(`{"sub":""}`)+"SERIAL"
	for name, tc := range map[string]struct {
		service     tokens
		credentials registry.Credentials
		kind        Kind
		unverified  bool
	}{
		"password":                       {tokens{user: "t"}, user(password), OK, false},
		"password without OAuth":         {tokens{user: "t", noPOST: true}, user(password), OK, false},
		"identity token":                 {tokens{user: "t"}, identity(password), OK, false},
		"wrong password":                 {tokens{user: "t", anyone: "a"}, user("wrong"), Unauthorized, false},
		"wrong identity token":           {tokens{user: "t", anyone: "a"}, identity("wrong"), Unauthorized, false},
		"no credentials":                 {tokens{user: "t"}, registry.Credentials{}, Unauthorized, false},
		"anonymous":                      {tokens{anyone: "a"}, registry.Credentials{}, OK, false},
		"lenient, right":                 {tokens{user: named, anyone: nameless, lenient: true}, user(password), OK, false},
		"lenient, told by the subject":   {tokens{user: named, anyone: nameless, lenient: true}, user("wrong"), Unauthorized, false},
		"lenient, told by the token":     {tokens{user: "t", anyone: "a", lenient: true}, user("wrong"), Unauthorized, false},
		"lenient, cannot be told":        {tokens{user: "t", anyone: "aSERIAL", lenient: true}, user("wrong"), OK, true},
		"no subject, no anonymous users": {tokens{user: nameless}, user(password), OK, false},
		"no token":                       {tokens{}, user(password), HTTP, false},
		"bad realm":                      {tokens{realm: "file:///etc"}, user(password), HTTP, false},
		"missing realm":                  {tokens{realm: "https://missing.test/"}, user(password), DNS, false},
		"unencrypted realm":              {tokens{realm: "http://missing.test/"}, user(password), OK, true},
	} {
		if got := tc.service.serve(t).probe(t, "/v2/", tc.credentials); got.Kind != tc.kind || got.Unverified != tc.unverified {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCredentialsFollowNoRedirect(t *testing.T) {
	var visits atomic.Int64
	other := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		if r.Header.Get("Authorization") != "" || r.ContentLength != 0 {
			t.Errorf("%s %s brought credentials", r.Method, r.URL)
		}
		behindBasic(nil)(w, r)
	})
	// Only the port differs, which net/http would take for the same site.
	away := http.RedirectHandler("https://"+other.host+"/v2/", http.StatusTemporaryRedirect).ServeHTTP

	want(t, serveTLS(t, away).probe(t, "/v2/", user(password)), Unauthorized, "redirects to")
	want(t, serveTLS(t, behindBasic(away)).probe(t, "/v2/", user(password)), Unauthorized, "")
	want(t, tokens{realm: serveTLS(t, away).URL}.serve(t).probe(t, "/v2/", user(password)), HTTP, "redirects the login")
	if visits.Load() != 2 {
		t.Errorf("the other host had %d visits", visits.Load())
	}
}
