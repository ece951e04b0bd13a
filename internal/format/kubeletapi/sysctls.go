package kubeletapi

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const defaultSysctls = "defaultPodSysctls"

// checkPodSysctl refuses a name or pattern that the kubelet does not know to be in a pod's namespaces: see
// GetNamespace in k8s.io/component-helpers.
func (r Release) checkPodSysctl(pattern string, at diag.Report) {
	names := []string{
		"kernel.msg", "kernel.msgmax", "kernel.msgmnb", "kernel.msgmni", "kernel.sem",
		"kernel.shm", "kernel.shmall", "kernel.shmmax", "kernel.shmmni", "kernel.shm_rmid_forced",
	}
	groups := []string{"net.", "fs.mqueue."}
	if f, ok := findField(defaultSysctls); ok && r.Minor >= f.since {
		names, groups = append(names, "kernel.domainname"), append(groups, "user.")
	}
	name := strings.TrimSuffix(sysctlconf.Canonical(pattern), "*")
	switch {
	case !isSysctlPattern(strings.ReplaceAll(pattern, "/", ".")):
		at.Errorf("%q is neither a sysctl's name nor a prefix with *", pattern).Hintf("write one such as net.core.somaxconn or net.core.*")
	case !slices.Contains(names, name) && !slices.ContainsFunc(groups, func(group string) bool { return strings.HasPrefix(name, group) }):
		at.Errorf("to kubelet %s, %q is not a sysctl that each pod has for itself", r, pattern).Hintf("set it for the whole node in hardening.sysctls")
	}
}

func (r Release) checkDefaultSysctls(o Object, report diag.Report) {
	seen := map[string]bool{}
	for _, name := range o.Keys(defaultSysctls) {
		switch at := report.At(defaultSysctls).Key(name); {
		case strings.Contains(name, "*"):
			at.Errorf("%q is a pattern", name).Hintf("name each sysctl")
		case seen[sysctlconf.Canonical(name)]:
			at.Errorf("%q is there twice, in two spellings", name).Hintf("keep one of them")
		default:
			r.checkPodSysctl(name, at)
		}
		seen[sysctlconf.Canonical(name)] = true
	}
}

// isSysctlPattern follows the kubelet: dotted words in lower case, with at most a * at the very end.
func isSysctlPattern(pattern string) bool {
	if len(pattern) > 253 || pattern != strings.ToLower(pattern) {
		return false
	}
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		pattern = prefix + "x"
	}
	for word := range strings.SplitSeq(pattern, ".") {
		if !charset.Only(word, "-_") || strings.Trim(word, "-_") != word {
			return false
		}
	}
	return true
}
