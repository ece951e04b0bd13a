package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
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
