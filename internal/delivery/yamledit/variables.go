package yamledit

import (
	"regexp"
	"strings"
	"sync"
)

// clusterctlPattern matches a variable such as ${NAME} or ${A:=${B}-[x]}, with braces up to eight deep.
var clusterctlPattern = `\$\{` + strings.Repeat(`(?:[^{}\n]|\{`, 7) + `[^{}\n]*` + strings.Repeat(`\})*`, 7) + `\}`

var (
	clusterctlVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(clusterctlPattern) })
	anyVariable        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(clusterctlPattern + `|\{\{.*?\}\}`) })
)

// HasVariable reports whether clusterctl or a ClusterClass has yet to fill in a part of the text.
func HasVariable(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "{{")
}

// FillVariables replaces each such part by what value returns for it.
func FillVariables(text string, value func(variable string) string) string {
	if !HasVariable(text) {
		return text
	}
	return anyVariable().ReplaceAllStringFunc(text, value)
}

// Resolve puts a stand-in for each variable, so that a name can be checked before it is known.
func Resolve(text string) string {
	return FillVariables(text, func(string) string { return "variable" })
}

// clusterctl replaces a variable before its document is read as YAML, so it may stand where its punctuation may
// not, as in [${NAME}]. While the parser works, characters of Unicode's private use area stand in for that
// punctuation. Lines and columns stay as they are.
var (
	hidePunctuation = strings.NewReplacer("{", "\uE7F0", "}", "\uE7F1", "[", "\uE7F2", "]", "\uE7F3", ",", "\uE7F4")
	showPunctuation = strings.NewReplacer("\uE7F0", "{", "\uE7F1", "}", "\uE7F2", "[", "\uE7F3", "]", "\uE7F4", ",")
)

func hideVariables(text []byte) []byte {
	return []byte(clusterctlVariable().ReplaceAllStringFunc(string(text), hidePunctuation.Replace))
}

func showVariables(text string) string {
	if !strings.Contains(text, "$\uE7F0") {
		return text
	}
	return showPunctuation.Replace(text)
}
