package verify

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// keptGroups are warnings, because nothing on the node can correct them.
func (v verifier) keptGroups() {
	for _, m := range v.node.Resolved.Node.KeptGroups {
		v.add(Finding{
			Code: fault.GroupKept, Severity: diag.Warning, Subject: m.User + " in " + m.Group, Expected: "not a member", Actual: "a member", OverriddenBy: facts.ImageGroups,
		})
	}
}

// selinux asks the kernel, since /etc/selinux/config says only what the next boot will do.
func (v verifier) selinux() {
	n := v.node
	if !n.Compiled() {
		return
	}
	f := Finding{Code: fault.SELinuxDiffers, Subject: "SELinux", Expected: n.Resolved.Config.Config.Hardening.SELinux}
	switch {
	case f.Expected == "":
	case n.Root.Exists(facts.SELinuxPolicy):
		enforce, _ := n.Observer.Sysctl(desired.SELinuxEnforce)
		if f.Actual = cmp.Or(facts.SELinuxMode(enforce), "unknown"); f.Actual != f.Expected {
			v.add(f)
		}
	case f.Expected == "enforcing":
		f.Actual = "no policy is loaded"
		f.Fix = "Boot an image that has a policy, without selinux=0, or remove hardening.selinux."
		v.add(f)
	}
}
