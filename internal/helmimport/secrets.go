package helmimport

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const (
	secretsDir    = "/etc/nodeagent/secrets/"
	teleportToken = "teleport-token"
)

// eachCredential visits the inline secrets, except proxy URLs without a user.
func (c *converter) eachCredential(visit func(at diag.Path, s *spec.Secret)) {
	yamldoc.EachSecret(&c.config, func(at diag.Path, s *spec.Secret, _ bool) {
		if s.File == "" && !config.IsPublic(at, s) {
			visit(at, s)
		}
	})
}

func (c *converter) noteInlineSecrets() {
	found := false
	c.eachCredential(func(diag.Path, *spec.Secret) { found = true })
	if found {
		c.differs("", "the config holds credentials in plain text, as the values do", "--secrets-dir DIR moves them to files")
	}
}

// moveSecrets replaces each credential by a reference to a file. A host's password gets one file, however
// many registries it mirrors, so that it is rotated in one place.
func (c *converter) moveSecrets() []SecretFile {
	var files []SecretFile
	held := map[string]string{}
	doc := yamldoc.Encode(&c.config)
	c.eachCredential(func(at diag.Path, s *spec.Secret) {
		base := secretName(doc, at)
		text := s.Reveal()
		name := base
		for n := 2; held[name] != "" && held[name] != text; n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		if held[name] == "" {
			held[name] = text
			if strings.HasSuffix(text, "\n") {
				text += "\n" // reading drops one
			}
			files = append(files, SecretFile{Name: name, Content: []byte(text)})
		}
		*s = spec.Secret{File: secretsDir + name}
	})
	if len(files) > 0 {
		c.differs("", "the files in "+c.opts.SecretsDir+" belong in "+secretsDir+" on the node",
			"put them in a Secret in the cluster's namespace: kubectl create secret generic "+c.nodeSecret()+" --from-file DIR")
	}
	return files
}

// secretName is valid as a file's name and as a key of a Kubernetes Secret.
func secretName(doc *yamldoc.Node, at diag.Path) string {
	switch at[0] {
	case "teleport":
		return teleportToken
	case "proxy":
		return at[1] + "-proxy"
	case "trust":
		return asSecretKey(at[len(at)-1] + ".pem")
	}
	host := "registry"
	mirror := doc.At(at[:len(at)-2])
	if u, err := url.Parse(mirror.Get("endpoint").Text); err == nil {
		host = u.Host
	}
	return asSecretKey(host + "-" + at[len(at)-1])
}

func asSecretKey(name string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		if r == '.' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name)), "-.")
}

// hideQuoted takes out of the problems what they quote of the values, unless it is plain or the config shows it.
func hideQuoted(problems diag.Problems, given *yamldoc.Node, converted []byte) {
	shown := config.Load([]config.Source{{Data: converted}}).RedactedYAML(nil)
	doubted := slices.DeleteFunc(given.Texts(), func(text string) bool { return bytes.Contains(shown, []byte(text)) })
	if doc, _ := yamldoc.Parse("", shown); doc != nil {
		known := doc.Texts()
		for i := range problems {
			problems[i].Known = slices.Concat(problems[i].Known, known)
		}
	}
	redact.Problems(problems, nil, doubted)
}

func secret(text string) spec.Secret {
	if text == "" {
		return spec.Secret{}
	}
	return spec.NewSecret(text)
}
