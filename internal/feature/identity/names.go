package identity

import (
	"errors"
	"fmt"
	"strings"
)

const (
	maxName   = 63
	maxDomain = 253
)

// LabelKeyError says why key is not a key of a label or taint, or returns nil.
func LabelKeyError(key string) error {
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		name = key
	} else if !isDomain(prefix) {
		return fmt.Errorf("%q is not a valid key: the part before the slash must be a lower-case DNS name", key)
	}
	if name == "" {
		return fmt.Errorf("%q is not a valid key: it has no name", key)
	}
	if err := nameError(name); err != nil {
		return fmt.Errorf("%q is not a valid key: its name %w", key, err)
	}
	return nil
}

// LabelValueError says why value is not a value of a label or taint, or returns nil.
func LabelValueError(value string) error {
	if value == "" {
		return nil
	}
	if err := nameError(value); err != nil {
		return fmt.Errorf("%q is not a valid value: it %w", value, err)
	}
	return nil
}

// KubeletAccepts reports whether a kubelet starts with this label.
func KubeletAccepts(key, value string) bool {
	return LabelKeyError(key) == nil && LabelValueError(value) == nil && KubeletMaySet(key)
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

func nameError(name string) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("has more than %d characters", maxName)
	case strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r) }):
		return errors.New(`may hold only letters, digits, "-", "_" and "."`)
	case !isAlphanumeric(rune(name[0])) || !isAlphanumeric(rune(name[len(name)-1])):
		return errors.New("must begin and end with a letter or digit")
	}
	return nil
}

// isDomain reports whether s is a DNS name as Kubernetes wants it, in lower case and without a final dot.
func isDomain(s string) bool {
	for part := range strings.SplitSeq(s, ".") {
		if part == "" || part != strings.Trim(part, "-") || strings.ContainsFunc(part, func(r rune) bool { return !isLower(r) && r != '-' }) {
			return false
		}
	}
	return len(s) <= maxDomain
}

func isLower(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }

func isAlphanumeric(r rune) bool { return isLower(r) || 'A' <= r && r <= 'Z' }
