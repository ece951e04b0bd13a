package redact

import (
	"bytes"
	"index/suffixarray"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Problems takes out of problems whatever they quote, whole or in part, of an input's secrets, and of those of
// its doubted keys and values that are not Plain. So a check may quote what it refuses.
func Problems(problems diag.Problems, secrets, doubted []string) {
	q := newQuotes(slices.Concat(secrets, doubted))
	for i := range problems {
		p := &problems[i]
		if slices.ContainsFunc(p.Path, SecretName) {
			// Elsewhere a plain secret in quotes is one of our own words, which the gap would spell.
			for _, secret := range secrets {
				p.Message = strings.ReplaceAll(p.Message, strconv.Quote(secret), spec.Redacted)
			}
		}
		p.Message = q.hide(p.Message, p.Known)
		p.Hint = q.hide(p.Hint, p.Known)
		p.Path = slices.Clone(p.Path)
		for i, key := range p.Path {
			if q.whole[key] {
				p.Path[i] = spec.Redacted
			} else {
				p.Path[i] = q.hide(key, nil)
			}
		}
	}
}

// Borrowed takes out of problems the words that come from someone else's files and are not Plain, unless
// the vouched text has them too. It is asked for only if there is such a word.
func Borrowed(problems diag.Problems, files [][]byte, vouched func() string) {
	vouched = sync.OnceValue(vouched)
	// With a search for each word, the time would grow with the square of a large input.
	index := sync.OnceValue(func() *suffixarray.Index { return suffixarray.New(bytes.ToLower(bytes.Join(files, []byte("\n")))) })
	var doubted []string
	seen := map[string]bool{}
	for _, p := range problems {
		// An escape of %q is no part of the word after it.
		for _, word := range oddWords(escape().ReplaceAllString(p.Path.String()+" "+p.Message+" "+p.Hint, " ")) {
			if len(word) <= maxOdd || seen[word] {
				continue
			}
			seen[word] = true
			if len(index().Lookup([]byte(strings.ToLower(word)), 1)) > 0 && !strings.Contains(vouched(), word) {
				doubted = append(doubted, word)
			}
		}
	}
	Problems(problems, nil, doubted)
}

var escape = lazy(`\\[nrt]`)

// quotes finds texts that are not Plain in a message.
type quotes struct {
	whole    map[string]bool
	replacer *strings.Replacer
	// words are their odd words, sorted and in lower case, since a message may quote a part, or change its case.
	words []string
}

func newQuotes(texts []string) quotes {
	q := quotes{whole: map[string]bool{}}
	var forms []string
	for _, text := range texts {
		if q.whole[text] || Plain(text) {
			continue
		}
		q.whole[text] = true
		forms = append(forms, text, strconv.Quote(text), escaped(text))
		if _, userinfo, _ := splitUserinfo(text); userinfo != "" {
			forms = append(forms, userinfo+"@")
		}
		for _, word := range oddWords(text) {
			if len(word) >= minLength {
				q.words = append(q.words, strings.ToLower(word))
			}
		}
	}
	slices.Sort(q.words)
	q.replacer = hiding(forms)
	return q
}

// A word of a message, which may have been cut short. An escape of %q is taken apart from the word after it.
var messageWord = lazy(`\\.|[A-Za-z0-9]+(?:"?…)?`)

func (q quotes) hide(message string, known []string) string {
	if len(q.whole) == 0 {
		return message
	}
	for _, word := range known {
		if before, after, found := strings.Cut(message, word); found && q.hide(word, nil) != word {
			return q.hide(before, known) + word + q.hide(after, known)
		}
	}
	return messageWord().ReplaceAllStringFunc(q.replacer.Replace(message), func(word string) string {
		start := strings.TrimRight(word, `"…`)
		if q.has(strings.ToLower(start), start != word || !Plain(start)) {
			return spec.Redacted + word[len(start):]
		}
		return word
	})
}

func (q quotes) has(word string, mayBeCut bool) bool {
	if mayBeCut && len(word) >= minLength {
		i, _ := slices.BinarySearch(q.words, word)
		return i < len(q.words) && strings.HasPrefix(q.words[i], word)
	}
	_, found := slices.BinarySearch(q.words, word)
	return found
}
