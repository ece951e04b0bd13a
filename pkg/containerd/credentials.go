package containerd

import (
	"strings"
	"unicode/utf8"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// logins are credentials by the HOST[:PORT] that gets them, which is all that containerd looks them up by.
type logins map[string]registry.Credentials

// shareLogins collects the credentials on the routes, and gives each hop those of its host.
func shareLogins(routes []route) logins {
	byHost := logins{}
	// A default mirror is on many routes, and its problem is reported once.
	conflicting := map[string]bool{}
	exposed := map[string]bool{}
	doubled := map[string]bool{}
	for _, route := range routes {
		for _, h := range route {
			host := h.address.Host
			switch earlier, ok := byHost[host]; {
			case h.Credentials.IsZero() || host == "":
			case !ok:
				byHost[host] = h.Credentials
			case conflict(earlier, h.Credentials) && !conflicting[host]:
				conflicting[host] = true
				h.at.At("credentials").Errorf("%s has other credentials elsewhere in the config", host).
					Hintf("containerd keeps one set for each host; use one account, or a second DNS name for the host")
			}
		}
	}
	for _, route := range routes {
		for i := range route {
			h := &route[i]
			h.Credentials = byHost[h.address.Host]
			_, hasHeader := h.Headers[authorization]
			if hasHeader && !h.Credentials.IsZero() && !doubled[h.URL] {
				doubled[h.URL] = true
				h.at.At("headers").Errorf("%s has both credentials and an %s header", h.address.Host, authorization).
					Hintf("keep one; only credentials work with a token service")
			}
			if h.address.Scheme == "http" && (hasHeader || !h.Credentials.IsZero()) && !h.allowHTTP && !exposed[h.URL] {
				exposed[h.URL] = true
				h.at.At("endpoint").Errorf("the credentials for %s would be sent unencrypted", h.address.Host).
					Hintf("use https, or set allowCredentialsOverHTTP: true on this mirror")
			}
		}
	}
	return byHost
}

// conflict reports whether a and b are both set and certainly differ. Files that were not read may agree.
func conflict(a, b registry.Credentials) bool {
	if a.IsZero() || b.IsZero() {
		return false
	}
	userA, secretA, knownA := a.Login()
	userB, secretB, knownB := b.Login()
	if knownA && knownB {
		return userA != userB || secretA != secretB
	}
	return a.IdentityToken.IsZero() != b.IdentityToken.IsZero() || userA != "" && userB != "" && userA != userB
}

func (c Credentials) check(r diag.Report) {
	forms := 0
	for _, given := range []bool{c.Username != "" || !c.Password.IsZero(), !c.Auth.IsZero(), !c.IdentityToken.IsZero()} {
		if given {
			forms++
		}
	}
	switch {
	case forms != 1:
		r.Errorf("credentials take exactly one form, not %d", forms).Hintf("give username and password, or auth, or identityToken")
	case !c.IdentityToken.IsZero():
		checkSecret(c.IdentityToken, r.At("identityToken"))
	case !c.Auth.IsZero():
		if _, _, ok := registry.Credentials(c).Login(); c.Auth.Known() && !ok {
			r.At("auth").Errorf("not USER:PASSWORD in base64").Hintf("make it with: printf %%s USER:PASSWORD | base64 -w0")
		}
	case c.Username == "":
		r.Errorf("a password needs a username").Hintf("a token that has no user goes in identityToken")
	case c.Password.IsZero():
		r.Errorf("a username needs a password").Hintf("add password, as a string or as {file: PATH}")
	default:
		if !charset.NoControl(c.Username) || strings.Contains(c.Username, ":") {
			r.At("username").Errorf("HTTP cannot carry a username with a colon or a control character").
				Hintf("the password has a key of its own")
		}
		checkSecret(c.Password, r.At("password"))
	}
}

func checkSecret(s spec.Secret, r diag.Report) {
	switch {
	case !s.Known():
	case s.Reveal() == "":
		r.Errorf("the value is empty").Hintf("leave credentials out to pull anonymously")
	case !utf8.ValidString(s.Reveal()):
		r.Errorf("the value is not UTF-8, so config.toml cannot hold it").Hintf("check the file's encoding, or give it in base64 as auth")
	}
}
