// Package label knows which labels and taints Kubernetes accepts, and which labels a kubelet may set.
package label

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
)

// MaxLength is the longest that a value, or the name in a key, may be.
const MaxLength = validation.LabelValueMaxLength

// KeyError says why key is not a key of a label or taint, or returns nil.
func KeyError(key string) error {
	if len(validation.IsQualifiedName(key)) == 0 {
		return nil
	}
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		name = key
	} else if !netname.IsSubdomain(prefix) {
		return fmt.Errorf("%q is not a valid key: the part before the slash must be a lower-case DNS name", key)
	}
	if name == "" {
		return fmt.Errorf("%q is not a valid key: it has no name", key)
	}
	return fmt.Errorf("%q is not a valid key: its name %s", key, brokenRule(name))
}

// ValueError says why value is not a value of a label or taint, or returns nil.
func ValueError(value string) error {
	if len(validation.IsValidLabelValue(value)) == 0 {
		return nil
	}
	return fmt.Errorf("%q is not a valid value: it %s", value, brokenRule(value))
}

// brokenRule says what is wrong with a refused name or value. Kubernetes' own message is a regular expression.
func brokenRule(name string) string {
	switch {
	case len(name) > MaxLength:
		return fmt.Sprintf("has more than %d characters", MaxLength)
	case !charset.Only(name, "-_."):
		return `may hold only letters, digits, "-", "_" and "."`
	}
	return "must begin and end with a letter or digit"
}

// KubeletAccepts reports whether a kubelet starts with this label.
func KubeletAccepts(key, value string) bool {
	return KeyError(key) == nil && ValueError(value) == nil && KubeletMaySet(key)
}

// KubeletMaySet reports whether a kubelet may claim this key: in Kubernetes' own domains, only a few.
func KubeletMaySet(key string) bool {
	prefix, name, prefixed := strings.Cut(key, "/")
	within := func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) }
	if !prefixed || !within("kubernetes.io") && !within("k8s.io") {
		return true
	}
	switch prefix {
	case "kubernetes.io":
		return name == "hostname" || name == "os" || name == "arch"
	case "beta.kubernetes.io":
		return name == "instance-type" || name == "os" || name == "arch"
	case "topology.kubernetes.io", "failure-domain.beta.kubernetes.io":
		return name == "zone" || name == "region"
	}
	return within("kubelet.kubernetes.io") || within("node.kubernetes.io")
}
