package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// isProxyURL picks out the secrets of which only the user and password, if any, are secret.
func isProxyURL(at diag.Path, s *spec.Secret) bool {
	return at[0] == "proxy" && strings.Contains(s.Reveal(), "://")
}

// IsPublic reports whether a value that could have been a secret holds none: a proxy's bare address, or certificates.
func IsPublic(at diag.Path, s *spec.Secret) bool {
	value := s.Reveal()
	if isProxyURL(at, s) {
		return !redact.HasUserinfo(value) && !strings.ContainsAny(strings.TrimSuffix(redact.Address(value), "/"), "/?#")
	}
	key := at[len(at)-1]
	return (key == "ca" || key == "certificate" || at[0] == "trust") && strings.Contains(value, "-----BEGIN CERTIFICATE-----") && !strings.Contains(value, "PRIVATE KEY")
}

// Secrets returns every value that output must not show, longest first: known secrets, those that a later
// layer replaced, passwords in URLs, and values under a misspelt key that was probably a secret's, or at
// a place that one of the problems refuses.
func (l *Loaded) Secrets(problems ...diag.Problem) []string {
	var secrets, public []string
	yamldoc.EachSecret(&l.Config, func(at diag.Path, s *spec.Secret, _ bool) {
		secrets = append(append(secrets, s.Reveal()), redact.Passwords(s.Reveal())...)
		if IsPublic(at, s) {
			public = append(public, s.Reveal())
		}
	})
	for _, layer := range l.layers {
		_, found := yamldoc.Redact(layer, reflect.TypeFor[NodeConfig](), problems)
		secrets = append(secrets, found...)
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return strings.TrimSpace(s) == "" || slices.Contains(public, s) })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

// RedactedYAML returns the merged files without secrets, and without any value that we cannot vouch for,
// given the problems that Locate returned. A file that is not YAML adds nothing to it.
func (l *Loaded) RedactedYAML(problems diag.Problems) []byte {
	if !l.merged.IsSet() {
		return []byte("{}\n")
	}
	safe, _ := yamldoc.Redact(l.merged, reflect.TypeFor[NodeConfig](), problems)
	return yamldoc.Marshal(safe)
}
