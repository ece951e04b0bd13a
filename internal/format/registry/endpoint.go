// Package registry names image registries and the endpoints that serve them, as containerd does. It is pure.
package registry

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Default stands for every registry that has no entry of its own.
const Default = "_default"

// Endpoint is one place that containerd asks for a registry's images.
type Endpoint struct {
	// Registry is the host in the images' names, or Default.
	Registry string `json:"registry"`
	// URL is what containerd puts before a repository's name, such as https://mirror.example.com/v2/.
	// It is empty for the upstream of Default, which differs from image to image.
	URL string `json:"url,omitempty"`
	// Upstream marks the registry itself, as opposed to a mirror of it.
	Upstream bool `json:"upstream"`

	// Credentials are those that the URL's host gets, wherever in the config they were given.
	Credentials Credentials `json:"credentials,omitzero"`
	// CA is trusted beside the system's roots. Like the client's certificate and key, it is PEM.
	CA                spec.Secret `json:"ca,omitzero"`
	ClientCertificate spec.Secret `json:"clientCertificate,omitzero"`
	ClientKey         spec.Secret `json:"clientKey,omitzero"`
	SkipVerify        bool        `json:"skipVerify,omitempty"`

	// Headers go with each request, by their canonical names.
	Headers map[string]spec.Secret `json:"headers,omitempty"`
	// HeadersForTokens is set where they also go to the token service that the endpoint names.
	HeadersForTokens bool `json:"-"`
	// DialTimeout is 0 for containerd's default.
	DialTimeout time.Duration `json:"-"`
}

// String names the endpoint for people.
func (e Endpoint) String() string {
	if e.URL == "" {
		return "the image's own registry"
	}
	return e.URL
}

// Credentials hold one of three forms: Username with Password, Auth, or IdentityToken.
type Credentials struct {
	Username      string      `json:"username,omitempty"`
	Password      spec.Secret `json:"password,omitzero"`
	Auth          spec.Secret `json:"auth,omitzero"`
	IdentityToken spec.Secret `json:"identityToken,omitzero"`
}

// IsZero reports whether there are no credentials.
func (c Credentials) IsZero() bool { return c == Credentials{} }

// Login returns what containerd answers a challenge with. An identity token has no user.
// ok is false when there are no credentials, or their value is unknown or malformed.
func (c Credentials) Login() (user, secret string, ok bool) {
	switch {
	case c.Username != "":
		return c.Username, c.Password.Reveal(), c.Password.Reveal() != ""
	case !c.IdentityToken.IsZero():
		return "", c.IdentityToken.Reveal(), c.IdentityToken.Reveal() != ""
	}
	decoded, err := base64.StdEncoding.DecodeString(c.Auth.Reveal())
	user, secret, _ = strings.Cut(string(decoded), ":")
	secret = strings.Trim(secret, "\x00")
	if err != nil || user == "" || secret == "" {
		return "", "", false
	}
	return user, secret, true
}
