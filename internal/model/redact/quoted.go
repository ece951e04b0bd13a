package redact

import (
	"slices"
	"strconv"
	"strings"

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
			}
		}
	}
}

// quotes finds texts that are not Plain in a message.
type quotes struct {
	whole    map[string]bool
	replacer *strings.Replacer
	// starts identify the odd words, also where a message has cut one short or changed its case.
	starts map[string]bool
}

func newQuotes(texts []string) quotes {
	q := quotes{whole: map[string]bool{}, starts: map[string]bool{}}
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
			q.starts[start(word)] = len(word) >= minLength
		}
	}
	q.replacer = hiding(forms)
	return q
}

func start(word string) string { return strings.ToLower(word[:min(len(word), 8)]) }

// A word of a message. An escape of %q is taken apart from the word after it.
var messageWord = lazy(`\\.|[A-Za-z0-9]+`)

func (q quotes) hide(message string, known []string) string {
	if len(q.whole) == 0 {
		return message
	}
	for _, word := range known {
		if before, after, found := strings.Cut(message, word); found && !Plain(word) {
			return q.hide(before, known) + word + q.hide(after, known)
		}
	}
	return messageWord().ReplaceAllStringFunc(q.replacer.Replace(message), func(word string) string {
		if q.starts[start(word)] {
			return spec.Redacted
		}
		return word
	})
}
