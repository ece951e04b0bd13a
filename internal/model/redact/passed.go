package redact

import (
	"slices"
	"strings"
)

// PassedText reports whether text counts as a secret in settings that a config passes through to containerd.
// Only plain text is shown, and only where containerd's own types say what it is: not in a shim's options, nor
// in what it hands to other programs.
func PassedText(keys []string, text string) bool {
	isHandedOn := func(key string) bool { return slices.Contains([]string{"options", "env", "args", "exports"}, key) }
	return text != "" && (PassedNumber(keys) || slices.ContainsFunc(keys, isHandedOn) || !Plain(text))
}

// PassedNumber is PassedText for a number, which only its name can give away.
func PassedNumber(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return SecretName(key) || strings.HasSuffix(strings.ToLower(key), "key") })
}
