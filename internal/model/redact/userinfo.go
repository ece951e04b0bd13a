package redact

import (
	"net/url"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// splitUserinfo finds the credentials in a URL, also one without a scheme or with unescaped characters.
func splitUserinfo(text string) (before, userinfo, after string) {
	end := strings.LastIndexByte(text, '@')
	if end < 0 || strings.HasPrefix(text[end:], "@sha") { // an image's digest
		return text, "", ""
	}
	start := 0
	if i := strings.Index(text[:end], "://"); i >= 0 {
		start = i + len("://")
	} else if !strings.Contains(text[:end], ":") {
		return text, "", ""
	}
	return text[:start], text[start:end], text[end:]
}

// HideUserinfo returns text without the credentials that it has as a URL.
func HideUserinfo(text string) string {
	if before, userinfo, after := splitUserinfo(text); userinfo != "" {
		return before + spec.Redacted + after
	}
	return text
}

// Passwords returns the password that text has as a URL, as written and as sent.
func Passwords(text string) []string {
	_, password, _ := splitUserinfo(text)
	if _, after, ok := strings.Cut(password, ":"); ok {
		password = after
	}
	if password == "" {
		return nil
	}
	if plain, err := url.PathUnescape(password); err == nil && plain != password {
		return []string{password, plain}
	}
	return []string{password}
}
