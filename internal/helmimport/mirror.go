package helmimport

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/pkg/containerd"
)

// mirror converts one item of a registry's list, so that containerd requests the same URLs as with the chart.
func (c *converter) mirror(item value) containerd.Mirror {
	if c.chart.hostsFiles {
		return hostsFileMirror(item)
	}
	m := containerd.Mirror{Endpoint: endpointURL(item, "https"), Credentials: credentials(item.at("credentials"))}
	// In config.toml, containerd takes a path as it is.
	path := pathElements(m.Endpoint)
	m.OverridePath = len(path) > 0 && !slices.Contains(path, "v2")
	return m
}

func hostsFileMirror(item value) containerd.Mirror {
	scheme := "https"
	login := item.at("credentials")
	skipVerify := item.at("skipVerify")
	if item.at("insecure").enabled() {
		scheme = "http"
	}
	m := containerd.Mirror{
		Endpoint:     endpointURL(item, scheme),
		OverridePath: item.at("overridePath").enabled(),
		Credentials:  credentials(login),
		SkipVerify:   skipVerify.enabled(),
	}
	// In hosts.toml, containerd adds /v2 unless the path ends in it. nodeagent adds none to a path that has one.
	if path := pathElements(m.Endpoint); !m.OverridePath && slices.Contains(path, "v2") && path[len(path)-1] != "v2" {
		m.Endpoint = strings.TrimRight(m.Endpoint, "/") + "/v2"
		item.at("endpoint").report(diag.Note, "if the path is the API's root already, remove the last /v2",
			"without overridePath, containerd adds a second /v2 to this path; the config does the same")
	}
	if strings.HasPrefix(m.Endpoint, "http://") {
		if m.Credentials != nil {
			login.lost("the chart does not send them over http either",
				"to send them unencrypted, add them to the mirror with allowCredentialsOverHTTP: true")
		}
		if m.SkipVerify {
			skipVerify.lost("an http endpoint has no certificate", "")
		}
		m.Credentials = nil
		m.SkipVerify = false
	}
	if m.Credentials != nil && !m.Credentials.IdentityToken.IsZero() {
		login.at("identitytoken").report(diag.Warning, "check it with nodeagent status --probe, or use a username and a password",
			"the chart sends this as a bearer token; now it is a refresh token, which the registry's token service must take")
	}
	return m
}

func endpointURL(item value, scheme string) string {
	endpoint := item.at("endpoint")
	if !strings.Contains(endpoint.text(), "://") {
		return scheme + "://" + endpoint.text()
	}
	endpoint.report(diag.Note, "", "the chart puts %s:// before this scheme, so the endpoint never worked; now it is used", scheme)
	return endpoint.text()
}

func pathElements(url string) []string {
	_, address, _ := strings.Cut(url, "://")
	_, path, _ := strings.Cut(address, "/")
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// credentials takes the first complete form, as the chart does.
func credentials(values value) *containerd.Credentials {
	user, password := values.at("username"), values.at("password")
	auth := values.at("auth")
	token := values.at("identitytoken")
	var result *containerd.Credentials
	unused := []value{user, password, auth, token}
	switch {
	case user.text() != "" && password.text() != "":
		result = &containerd.Credentials{Username: user.text(), Password: spec.NewSecret(password.text())}
		unused = []value{auth, token}
	case auth.text() != "":
		result = &containerd.Credentials{Auth: spec.NewSecret(auth.text())}
		unused = []value{user, password, token}
	case token.text() != "":
		result = &containerd.Credentials{IdentityToken: spec.NewSecret(token.text())}
		unused = []value{user, password}
	}
	for _, v := range unused {
		if v.text() != "" {
			v.lost("the chart ignores it too", "credentials are username with password, or else auth, or else identitytoken")
		}
	}
	return result
}
