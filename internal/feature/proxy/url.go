package proxy

import (
	"net/url"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const maxURL = 8192

func validateURL(secret spec.Secret, r diag.Report) {
	if !isSet(secret) || !secret.Known() {
		return
	}
	if message, hint := checkURL(secret.Reveal()); message != "" {
		r.Errorf("%s", message).Hintf("%s", hint)
	} else if strings.HasPrefix(strings.ToLower(secret.Reveal()), "socks5h:") {
		r.Warnf("a containerd or kubelet that was built with Go before 1.23 cannot use socks5h://").
			Hintf("write socks5://, with which they also leave it to the proxy to resolve names")
	}
}

// warnCopiedLogin is for a control plane, where kubeadm gives its static pods every variable that ends in _proxy.
func warnCopiedLogin(secret spec.Secret, r diag.Report) {
	if u, err := url.Parse(secret.Reveal()); err == nil && u.User != nil {
		r.Warnf("kubeadm copies this URL with its user and password into the control plane's pods, so whoever may read pods in kube-system can read them").
			Hintf("have the proxy admit the control planes by their addresses, or give them an account of their own")
	}
}

// checkURL says what is wrong, if anything. It quotes nothing, not even through the parser's error: in
// a broken URL any part may be the password.
func checkURL(raw string) (message, hint string) {
	const form = "write it like http://proxy.example.com:3128"
	scheme, _, hasScheme := strings.Cut(raw, "://")
	u, err := url.Parse(raw)
	switch {
	case len(raw) > maxURL:
		return "the URL is too long", form
	case !charset.OneLine(raw) || strings.ContainsAny(raw, " \t"):
		return "the URL has white space or a control character", form
	case !hasScheme || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, strings.ToLower(scheme)):
		return "the URL does not start with http://, https:// or socks5://", form
	case err != nil || strings.ContainsAny(raw, "?#") || u.Path != "" && u.Path != "/":
		return "the URL is malformed, or has more than a user, a password, a host and a port",
			"percent-encode special characters in a password, such as %2F for / and %23 for #"
	}
	if _, _, ok := netname.Split(u.Host); !ok {
		return "the URL has no valid host and port", form
	}
	return "", ""
}

// display returns the URL as it may be shown, or "" when it holds no secret.
func display(raw string) string {
	if message, _ := checkURL(raw); message != "" {
		return spec.Redacted
	}
	if !redact.HasUserinfo(raw) {
		return ""
	}
	return redact.HideUserinfo(raw)
}
