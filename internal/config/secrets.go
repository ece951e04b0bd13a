package config

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func inSections(section string, sections []string) bool {
	return len(sections) == 0 || slices.Contains(sections, section)
}

// checkSecrets needs no file, so that validate refuses what apply would.
func (l *Loaded) checkSecrets() {
	yamldoc.EachSecret(&l.Config, func(at diag.Path, s *spec.Secret, _ bool) {
		if s.File != "" && !path.IsAbs(s.File) {
			// Not quoted: this may be the secret itself.
			l.report(diag.Error, at, "the path of a secret's file must be absolute", "write the path on the node, such as /etc/nodeagent/secrets/NAME")
			*s = spec.Secret{}
			l.failed = append(l.failed, at)
		}
		if message, hint := likelyMistake(s.Reveal(), at[0] == "files"); message != "" {
			l.report(diag.Warning, at, message, hint)
		}
	})
}

// likelyMistake says what is probably not meant in an inline secret, without quoting it.
func likelyMistake(value string, wholeFile bool) (message, hint string) {
	pathStarts := []string{"/etc/", "/run/", "/var/", "/opt/", "file:"}
	switch {
	case slices.ContainsFunc(pathStarts, func(start string) bool { return strings.HasPrefix(value, start) }):
		return "this looks like a path, but the text itself is used as the secret", "did you mean {file: PATH}?"
	case strings.HasSuffix(value, "\n") && !wholeFile && !strings.Contains(value, "-----BEGIN "):
		return "this ends in a newline, which is part of the secret", "start the block with |- instead of |"
	}
	return "", ""
}

func (l *Loaded) report(severity diag.Severity, at diag.Path, message, hint string) {
	p := diag.Problem{Severity: severity, Path: at, Message: message, Hint: hint}
	l.merged.Find(at, "").Place(&p)
	l.Problems = append(l.Problems, p)
}

// ResolveSecrets reads the secret files of the named sections, or of all. A file that is missing or empty
// adds an error to l.Problems, except that an optional secret just stays unknown.
func (l *Loaded) ResolveSecrets(read func(path string) ([]byte, error), sections ...string) {
	type result struct {
		value string
		data  []byte
		err   error
	}
	// One read for each file, so that a rotation cannot give two registries different passwords.
	files := map[string]result{}
	yamldoc.EachSecret(&l.Config, func(at diag.Path, s *spec.Secret, optional bool) {
		if s.File == "" || !inSections(at[0], sections) {
			return
		}
		file, ok := files[s.File]
		if !ok {
			data, err := read(s.File)
			if len(data) > MaxSecretSize {
				data, err = nil, tooLarge(MaxSecretSize)
			}
			file = result{secretText(data), data, err}
			files[s.File] = file
		}
		switch {
		case file.err == nil && file.value != "":
			s.Resolve(file.value)
			s.ResolveBytes(file.data)
		case optional:
		case file.err != nil:
			l.report(diag.Error, at, fmt.Sprintf("cannot read the secret file %s: %s", s.File, withoutPath(file.err)),
				cmp.Or(readHint(file.err), "put the secret there first; with --root, the path is below that directory"))
		default:
			l.report(diag.Error, at, fmt.Sprintf("the secret file %s is empty", s.File), "write the secret to it")
		}
	})
}

// secretText drops what editors add: a byte order mark and one line end.
func secretText(data []byte) string {
	text, ended := strings.CutSuffix(string(yamldoc.UTF8(data)), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text
}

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

// SecretFiles returns the sorted paths of the files that hold the config's secrets.
func (l *Loaded) SecretFiles() []string {
	var files []string
	yamldoc.EachSecret(&l.Config, func(_ diag.Path, s *spec.Secret, _ bool) {
		if s.File != "" {
			files = append(files, s.File)
		}
	})
	slices.Sort(files)
	return slices.Compact(files)
}
