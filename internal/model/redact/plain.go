package redact

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// SecretName guesses from a key or a flag alone that its value is or holds a secret, where no type says so.
func SecretName(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
	for _, suffix := range []string{"password", "passwd", "token", "secret", "privatekey", "clientkey", "apikey", "header", "headers"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	// The last two name the kubelet's source of static pods, which may take credentials in any part of its URL.
	return slices.Contains([]string{"auth", "authorization", "pass", "sig", "certificatekey", "staticpodurl", "manifesturl"}, name)
}

// maxOdd is how many characters of plain text may be neither words nor numbers, as in Standard_D4s_v5.
const maxOdd = 5

// Plain reports whether text reads as words and numbers, as names, paths and typos do, and as generated secrets
// do not. It cannot tell a password that is made of words.
func Plain(text string) bool {
	if URL(text) != text {
		return false
	}
	odd := 0
	for _, r := range text {
		if !isAlphanumeric(r) && !unicode.IsSpace(r) && !strings.ContainsRune(`-_./:=,*<%"[]`, r) {
			odd++
		}
	}
	for _, word := range oddWords(text) {
		odd += len(word)
	}
	return odd <= maxOdd
}

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

var (
	// An amount such as 16Gi or 1h30m, or a version such as v1beta1 or sha256.
	number = lazy(`^(?:\d{1,11}[A-Za-z]{0,2}|\d{1,11}[KMGT]iB|(?:\d{1,4}[hms])+|(?i:v|x|ext|ipv|sha|http|base|socks|amd|arm|chacha|poly|versiontls)\d{1,4}(?:h|(?:alpha|beta)\d)?)$`)
	// One word, or several in camel case with abbreviations among them, as in imageGCHighThresholdPercent.
	name         = lazy(`^(?:[a-z]{1,17}(?:v\d)?|[A-Z]{1,12}s?|(?:[a-z]{2,14}|[A-Z][a-z]{2,14})?(?:(?:[A-Z]{1,5}|(?:As|By|In|No|Of|On|To)[A-Z])[a-z]{2,15})*(?:[A-Z]{2,4}s?|V\d|By|On|To|Up|Q)?)$`)
	abbreviation = lazy(`API(?:V\d)?|CIDR|CPU|H2C|HTTP2?|IPVS|JSON|KMSv\d|MLDSA|PLEG|QoS`)
	// Hosts have any names, as in acr01weu.azurecr.io.
	hostName = lazy(`\b[a-z0-9-]+\.[a-z-]{2,14}\.(?:[a-z]{2,3}|internal|local)\b`)
	// Random letters have more consonants, and change their case more often, than words do.
	unspeakable = lazy(`(?i:[b-df-hj-np-tv-xz]{7})|[b-df-hj-np-tv-xz]{6}|(?:[A-Z]+[a-z]{2}){3}[A-Z]|[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{3}|q[^uo]`)
)

// lazy compiles a pattern on its first use, because most runs never need it.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func isOdd(word string) bool {
	return !name().MatchString(word) || unspeakable().MatchString(word) || hasRarePairs(word)
}

// follows has the letters that commonly come after each letter, in our docs and in the kubelet's names.
var follows = map[rune]string{
	'a': "bcdfgiklmnprstuvwxyz", 'b': "aeilorsuy", 'c': "acdeghikloprstuy", 'd': "adegilmorsuvy", 'e': "abcdefghilmnopqrstuvwxy",
	'f': "aefilorstu", 'g': "aeghinorsu", 'h': "aeimortu", 'i': "abcdefgklmnoprstvxz", 'j': "eou",
	'k': "aeinsu", 'l': "adefilopstuy", 'm': "abcdeilmnopsu", 'n': "acdefgiklmnorstuvy", 'o': "abcdefgiklmnoprstuvwx",
	'p': "adehiloprstu", 'q': "u", 'r': "abcdefgiklmnoprstuvwy", 's': "aceghikloprstuwy", 't': "acdefhiloprstuwy",
	'u': "abcdegilmnoprst", 'v': "aeio", 'w': "aehilnors", 'x': "ceipty", 'y': "emnopst",
	'z': "e",
}

// hasRarePairs reports whether a long word has more unusual pairs of letters than a typo or an abbreviation
// explains. In random letters every other pair is one.
func hasRarePairs(word string) bool {
	pairs, rare := 0, 0
	for i := 1; i < len(word); i++ {
		a, b := rune(word[i-1]), rune(word[i])
		if !unicode.IsLetter(a) || !unicode.IsLetter(b) || unicode.IsLower(a) && unicode.IsUpper(b) {
			continue
		}
		if pairs++; !strings.ContainsRune(follows[unicode.ToLower(a)], unicode.ToLower(b)) {
			rare++
		}
	}
	return len(word) >= 8 && rare > max(2, pairs/5)
}

// words yields the runs of letters and digits.
func words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) })
}

// oddWords returns the words that are neither a name nor a number.
func oddWords(text string) (odd []string) {
	if strings.Count(text, ".") >= 2 {
		text = hostName().ReplaceAllString(text, " ")
	}
	for word := range words(text) {
		if !number().MatchString(word) && isOdd(word) && slices.ContainsFunc(abbreviation().Split(word, -1), isOdd) {
			odd = append(odd, word)
		}
	}
	return odd
}

// Value returns what may be shown of a value that someone else gave a setting of that name.
func Value(name, value string) string {
	switch {
	case SecretName(name):
		return spec.Redacted
	case strings.Contains(value, " -"):
		return command(value)
	case Plain(value):
		return value
	}
	return spec.Redacted
}

// Sentence returns a sentence that quotes someone else's settings, without the parts that are not Plain.
func Sentence(text string) string {
	parts := strings.Split(text, " ")
	for i, part := range parts {
		if value := strings.Trim(part, `"',;:()`); !Plain(value) {
			parts[i] = strings.Replace(part, value, spec.Redacted, 1)
		}
	}
	return strings.Join(parts, " ")
}

// command keeps the names of a command line's flags, and its paths in the system's directories.
func command(line string) string {
	var shown []string
	previous := ""
	for word := range strings.FieldsSeq(line) {
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case SecretName(previous) && strings.HasPrefix(previous, "-"):
			word = spec.Redacted
		case flagName().MatchString(flag) && Plain(flag):
			if joined && (SecretName(flag) || !isSystemPath(value)) {
				word = flag + "=" + spec.Redacted
			}
		case !isSystemPath(word):
			word = spec.Redacted
		}
		if previous = flag; joined {
			previous = ""
		}
		if n := len(shown); n == 0 || word != spec.Redacted || shown[n-1] != word {
			shown = append(shown, word)
		}
	}
	return strings.Join(shown, " ")
}

var (
	flagName   = lazy(`^(?:-[a-zA-Z]|--[a-z][a-z-]*)$`)
	systemPath = lazy(`^-?/(?:bin|sbin|usr|etc|opt|run|var)/[\w./-]*$`)
)

func isSystemPath(word string) bool { return systemPath().MatchString(word) && Plain(word) }
