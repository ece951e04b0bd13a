package kubeadmspec

import (
	"regexp"
	"strings"
	"sync"
)

// variable matches clusterctl's variables, also nested once, and a ClusterClass's.
var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:[^{}]|\{[^{}]*\})*\}|\{\{.*?\}\}`) })

// HasVariable reports whether clusterctl or a ClusterClass has yet to fill in a part of the text.
func HasVariable(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "{{")
}

// Resolve puts a stand-in for each variable, so that a name can be checked before it is known.
func Resolve(text string) string {
	if !HasVariable(text) {
		return text
	}
	return variable().ReplaceAllString(text, "variable")
}

// fill gives the variables whose kind of value is known that value's length. Any other keeps its own, which is
// exact for one that the node fills in.
func (m Machine) fill(text string) string {
	if !HasVariable(text) {
		return text
	}
	return variable().ReplaceAllStringFunc(text, func(v string) string {
		switch {
		case v == "${CLUSTER_NAME}", strings.HasPrefix(v, "{{ .builtin."):
			return strings.Repeat("x", m.nameLength())
		case strings.HasPrefix(v, "${KUBERNETES_VERSION"):
			return "v1.30.10"
		}
		return v
	})
}
