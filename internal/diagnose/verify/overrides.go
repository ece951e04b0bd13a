package verify

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// overrides reports whoever else wins. It comes after the checks of the live state, since a warning that a file
// will act is no news once it has.
func (v verifier) overrides() {
	for _, o := range v.node.Resolved.Others.Overrides {
		if i := slices.IndexFunc(v.Findings, func(seen Finding) bool { return explains(o, seen) }); i >= 0 {
			v.Findings[i].OverriddenBy = v.node.Line(o.By)
			v.Findings[i].Consequence = o.Consequence
			v.Findings[i].Fix = v.node.Line(o.Fix)
			continue
		}
		f := Finding{
			Code: o.Code, Severity: o.Severity, Subject: o.Subject, Expected: o.Expected, Actual: o.Actual,
			OverriddenBy: o.By, Consequence: o.Consequence, Fix: v.node.Line(o.Fix),
		}
		switch {
		case o.Code != fault.SysctlOverridden:
		case v.inKernel(o):
			f.Code = fault.SysctlDiffers
			f.Severity = diag.Error
		default:
			f.Actual += " once systemd-sysctl runs"
		}
		v.add(f)
	}
}

// explains reports whether an override is the cause of a difference in the live state.
func explains(o override.Override, f Finding) bool {
	switch f.Code {
	case fault.SysctlDiffers:
		return f.Subject == o.Subject && f.Actual == o.Actual
	case fault.ModuleMissing:
		return f.Subject == o.Subject
	case fault.RestartNeeded:
		return f.Subject == o.Subject && o.Code == f.Code
	case fault.AuditDiscarded:
		return o.By != "" && f.OverriddenBy == o.By
	}
	return false
}

// inKernel serves the sysctls that the node needs and the config does not set, which no plan compares.
func (v verifier) inKernel(o override.Override) bool {
	if !v.Live {
		return false
	}
	value, err := v.node.Observer.Sysctl(o.Subject)
	return err == nil && value == o.Actual
}
