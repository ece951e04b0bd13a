// Package redact takes secrets out of text that nodeagent did not write itself: other programs' logs and
// errors, and other people's files. What features render needs none of it, since each supplies a Display.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Replacing anything shorter would garble ordinary words, and so give the secret away.
const minLength = 4

// Redactor removes known secrets in their usual encodings, and whatever looks like a secret.
type Redactor struct{ known *strings.Replacer }

// New returns a Redactor that knows these secrets.
func New(secrets ...string) Redactor {
	var all []string
	for _, s := range secrets {
		all = append(all, forms(s)...)
	}
	// The longest first, so that a secret that contains another goes whole.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(all) {
		if len(form) >= minLength {
			pairs = append(pairs, form, spec.Redacted)
		}
	}
	return Redactor{known: strings.NewReplacer(pairs...)}
}

func forms(secret string) []string {
	secret = strings.TrimSpace(secret)
	if u, err := url.Parse(secret); err == nil && u.Host != "" {
		// Of a proxy URL, only the credentials are secret.
		password, ok := u.User.Password()
		if !ok {
			password = u.User.Username()
		}
		secret = password
	}
	if len(secret) < minLength {
		return nil
	}
	quoted := strconv.Quote(secret)
	inJSON, _ := json.Marshal(secret) // a string always marshals
	all := []string{
		secret, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]),
		url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
	}
	for line := range strings.Lines(secret) {
		all = append(all, strings.TrimSpace(line))
	}
	if plain, err := base64.StdEncoding.DecodeString(secret); err == nil {
		if _, password, ok := strings.Cut(string(plain), ":"); ok {
			all = append(all, password)
		}
	}
	return append(all, base64Forms(secret)...)
}

// base64Forms returns how a secret shows inside longer base64 text, such as that of user:password, at
// each of the three alignments. Characters that also depend on the neighbours are left off.
func base64Forms(secret string) []string {
	var all []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		all = append(all, encoding.EncodeToString([]byte(secret)))
		for shift := range 3 {
			text := encoding.EncodeToString(append(make([]byte, shift), secret...))
			all = append(all, text[(shift*8+5)/6:(shift+len(secret))*8/6])
		}
	}
	return all
}

type pattern struct {
	re          *regexp.Regexp
	replacement string
}

const secretKey = `(?:password|passwd|secret|token|token_name|\bauth|authorization|certificate-?key|key-data|api_?key)`

// Compiled on first use, because most runs never need them.
var patterns = sync.OnceValue(func() []pattern {
	return []pattern{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)`), spec.Redacted},
		{regexp.MustCompile(`(://)[^/\s]*@`), "${1}" + spec.Redacted + "@"},
		{regexp.MustCompile(`\b(Basic|Bearer) [A-Za-z0-9+/._~=-]{8,}`), "${1} " + spec.Redacted},
		{regexp.MustCompile(`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`), "${1}." + spec.Redacted}, // kubeadm's join token
		// A key that starts a line, or the message of a journal's line.
		{regexp.MustCompile(`(?im)((?:^|\]: )[ \t]*(?:[#-][ \t]*)?"?(?:\w[\w.-]*)?` + secretKey + `"?[ \t]*[:=][ \t]*)[^\s{].*$`), "${1}" + spec.Redacted},
		{regexp.MustCompile(`(?i)(` + secretKey + `\\?"[ \t]*:[ \t]*|` + secretKey + `[ \t]*=[ \t]*)(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s&,{]+)`), "${1}" + spec.Redacted},
	}
})

// Text returns s without secrets.
func (r Redactor) Text(s string) string {
	if r.known != nil {
		s = r.known.Replace(s)
	}
	for _, p := range patterns() {
		s = p.re.ReplaceAllString(s, p.replacement)
	}
	return s
}
