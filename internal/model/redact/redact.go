// Package redact holds the one rule for what may be shown: a value is shown only if we can vouch for it.
//
//   - We vouch for what a valid config says outside its secrets, and for what features render as a Display.
//   - Of an input with an error, we vouch only for Plain text. Problems takes the rest out of messages.
//   - Of someone else's file we vouch for the shape and for the lines that ours has too (Opaque), and of
//     one setting in it for a Plain Value.
//   - Logs are of no use unless shown, so a Redactor takes out the secrets that it knows, and what looks like one.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Replacing anything shorter would garble ordinary words, and so give the secret away.
const minLength = 4

// Redactor removes known secrets in their usual encodings, and whatever looks like a secret.
//
// A secret that is a word needs care: where it is hidden in text that anyone can look up, the gap spells it.
type Redactor struct {
	// unique has the forms that do not occur by chance.
	unique *strings.Replacer
	// ownWords occur in nodeagent's messages, as the password "secret" does, and words may occur anywhere else.
	ownWords, words []string
}

// New returns a Redactor that knows these secrets.
func New(secrets ...string) Redactor {
	var r Redactor
	var unique []string
	for _, secret := range secrets {
		for _, part := range parts(strings.TrimSpace(secret)) {
			forms := encodings(part)
			switch {
			case !Plain(part) || longName().FindString(part) != part:
				forms = append(forms, part)
			case strings.Contains(vocabulary(), part):
				r.ownWords = append(r.ownWords, part)
			case strings.ContainsAny(part, "-_./"):
				forms = append(forms, part)
			default:
				r.words = append(r.words, part)
			}
			unique = append(unique, forms...)
		}
	}
	r.unique = hiding(unique)
	return r
}

// Beside returns the Redactor for output that shows this text anyway, so that its words count as nodeagent's own.
func (r Redactor) Beside(shown []byte) Redactor {
	words := r.words
	r.words, r.ownWords = nil, slices.Clone(r.ownWords)
	for _, word := range words {
		if bytes.Contains(shown, []byte(word)) {
			r.ownWords = append(r.ownWords, word)
		} else {
			r.words = append(r.words, word)
		}
	}
	return r
}

// vocabulary stands for nodeagent's messages, paths and keys.
var vocabulary = sync.OnceValue(func() string {
	return fmt.Sprint(fault.Catalogue(), paths.TeleportToken, paths.AzureJSON, "true false --set-secret secrets password username credentials endpoint default flatcar", spec.Redacted)
})

// hiding replaces the longest text first, so that a secret that contains another goes whole.
func hiding(texts []string) *strings.Replacer {
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, text := range slices.Compact(texts) {
		if len(text) >= minLength {
			pairs = append(pairs, text, spec.Redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}

// parts returns a secret, and the parts of it that a program may quote alone.
func parts(secret string) []string {
	all := append(Passwords(secret), secret)
	if plain, err := base64.StdEncoding.DecodeString(secret); err == nil {
		if _, password, ok := strings.Cut(string(plain), ":"); ok {
			all = append(all, password)
		}
	}
	for line := range strings.Lines(secret) {
		all = append(all, strings.TrimSpace(line))
	}
	var host string // of a URL, which is no secret
	if strings.Contains(secret, "://") {
		host, _, _ = strings.Cut(Address(secret), "/")
	}
	for _, word := range oddWords(secret) {
		if len(word) >= 2*minLength && !strings.Contains(host, word) {
			all = append(all, word)
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(part string) bool { return len(part) < minLength })
}

// encodings returns the other ways in which programs write a text.
func encodings(text string) []string {
	inJSON, _ := json.Marshal(text) // a string always marshals
	all := append(base64Forms(text),
		escaped(text), escaped(escaped(text)), string(inJSON[1:len(inJSON)-1]),
		strings.ReplaceAll(text, "'", "''"), strings.Join(strings.Fields(text), " "),
		url.QueryEscape(text), url.PathEscape(text), url.User(text).String())
	return slices.DeleteFunc(all, func(form string) bool { return form == text })
}

// escaped is how text stands between the quotes of %q.
func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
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

const secretKey = `(?:password|passwd|secret|token|token_name|\bauth|authorization|certificate-?key|key-data|api_?key|\bsig|signature)`

// Compiled on first use, because most runs never need them.
var patterns = sync.OnceValue(func() []pattern {
	return []pattern{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)`), spec.Redacted},
		{regexp.MustCompile(`\b(Basic|Bearer) [A-Za-z0-9+/._~=-]{8,}`), "${1} " + spec.Redacted},
		{regexp.MustCompile(`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`), "${1}." + spec.Redacted}, // kubeadm's join token
		{regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`), spec.Redacted},         // a JSON web token
		{regexp.MustCompile(`(--[\w-]*(?:token|password|passwd|client-secret|api-key|certificate-key) +)[^\s-]\S*`), "${1}" + spec.Redacted},
		// A key that starts a line, or the message of a journal's line.
		{regexp.MustCompile(`(?im)((?:^|\]: )[ \t]*(?:[#-][ \t]*)?"?(?:\w[\w.-]*)?` + secretKey + `"?[ \t]*[:=][ \t]*)[^\s{].*$`), "${1}" + spec.Redacted},
		{regexp.MustCompile(`(?i)(` + secretKey + `\\?"[ \t]*:[ \t]*|` + secretKey + `[ \t]*=[ \t]*)(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s&,{]+)`), "${1}" + spec.Redacted},
	}
})

// Text returns another program's text without secrets.
func (r Redactor) Text(s string) string {
	s = hideNames(r.Vouched(s), r.ownWords)
	for _, word := range r.words {
		s = strings.ReplaceAll(s, word, spec.Redacted)
	}
	return hidePatterns(s)
}

// Own returns a message of nodeagent's, which may quote another program, without secrets.
func (r Redactor) Own(s string) string { return hidePatterns(hideNames(r.Vouched(s), r.words)) }

// Vouched returns text that is safe by construction, without any secret that was also typed into a public value.
func (r Redactor) Vouched(s string) string {
	if r.unique == nil {
		return s
	}
	return r.unique.Replace(s)
}

var longName = lazy(`[\w/-]+(?:\.[\w/-]+)*`)

// hideNames hides words where they stand alone, and not within a name such as --set-secret.
func hideNames(s string, words []string) string {
	if len(words) == 0 {
		return s
	}
	return longName().ReplaceAllStringFunc(s, func(name string) string {
		if slices.Contains(words, name) {
			return spec.Redacted
		}
		return name
	})
}

func hidePatterns(s string) string {
	if !strings.ContainsAny(s, " .:=") { // every pattern has one
		return s
	}
	s = urls().ReplaceAllStringFunc(s, HideUserinfo)
	for _, p := range patterns() {
		s = p.re.ReplaceAllString(s, p.replacement)
	}
	return s
}

// urls ends at a slash, because a registry's URL may have an @ in its path.
var urls = lazy(`://[^/\s]*@`)
