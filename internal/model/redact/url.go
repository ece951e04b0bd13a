package redact

import (
	"net/url"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

var digest = lazy(`^@sha(?:256|384|512):[0-9a-f]{64,128}$`)

// splitUserinfo is the one reader of the credentials in a URL, also in one without a scheme or with unescaped
// characters. The @ starts after.
func splitUserinfo(text string) (before, userinfo, after string) {
	end := strings.LastIndexByte(text, '@')
	if end >= 0 && strings.HasPrefix(text[end:], "@sha") && digest().MatchString(text[end:]) {
		end = strings.LastIndexByte(text[:end], '@')
	}
	if end < 0 {
		return text, "", ""
	}
	start := 0
	if i := strings.Index(text[:end], "://"); i >= 0 && !strings.Contains(text[:i], ":") {
		start = i + len("://")
	} else if !strings.Contains(text[:end], ":") { // a mail address, or a unit's instance
		return text, "", ""
	}
	return text[:start], text[start:end], text[end:]
}

// HasUserinfo reports whether text has credentials as a URL.
func HasUserinfo(text string) bool {
	_, userinfo, _ := splitUserinfo(text)
	return userinfo != ""
}

// HideUserinfo returns text with the placeholder for the credentials that it has as a URL.
func HideUserinfo(text string) string {
	if before, userinfo, after := splitUserinfo(text); userinfo != "" {
		return before + spec.Redacted + after
	}
	return text
}

// Address returns a URL from its host on: without the scheme and the credentials.
func Address(text string) string {
	if !strings.Contains(text, "://") {
		text = "://" + text // whatever stands before an @ is then a user
	}
	if _, _, after := splitUserinfo(text); after != "" {
		return after[1:]
	}
	_, rest, _ := strings.Cut(text, "://")
	return rest
}

// URL returns text without the parts that carry credentials in a URL: the user, the password and the query.
func URL(text string) string {
	text = HideUserinfo(text)
	if before, query := splitQuery(text); query != "" {
		return before + "?" + spec.Redacted
	}
	return text
}

func splitQuery(text string) (before, query string) {
	if before, query, _ = strings.Cut(text, "?"); !strings.Contains(before, "/") || !strings.Contains(query, "=") {
		return text, ""
	}
	return before, query
}

// Passwords returns what URL leaves out of text, apart from a user's name and plain parameters, as written and as sent.
func Passwords(text string) (passwords []string) {
	add := func(password string) {
		if password != "" {
			passwords = append(passwords, password)
		}
		if plain, err := url.PathUnescape(password); err == nil && plain != password {
			passwords = append(passwords, plain)
		}
	}
	_, password, _ := splitUserinfo(text)
	if _, after, ok := strings.Cut(password, ":"); ok {
		password = after
	}
	add(password)
	_, query := splitQuery(text)
	for parameter := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(parameter, "="); value != "" && (SecretName(name) || !Plain(value)) {
			add(value)
		}
	}
	return passwords
}
