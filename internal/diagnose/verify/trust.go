package verify

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// trust checks the system's bundle, and the life of each certificate in trust.certificates.
func (v verifier) trust() {
	n := v.node
	if v.Live && slices.Contains(n.Resolved.Node.Due, desired.Effect{Action: desired.UpdateTrust}) {
		v.add(Finding{
			Code: fault.FileChanged, Subject: castore.Bundle, Expected: "the bundle and its hash links follow trust.certificates",
			Actual: "they lack a certificate, or hold one that was removed", Fix: "Run `nodeagent apply`.",
		})
	}
	authorities := n.Resolved.Config.Config.Trust.Authorities()
	if len(authorities) > 0 && !v.Live {
		v.skip("the system's CA bundle", notLive)
	}
	for _, a := range authorities {
		c := kubeadm.Certificate{Path: castore.Detect(n.Root.Exists).Path(a.Name), NotBefore: a.NotBefore, NotAfter: a.NotAfter}
		v.Certificates = append(slices.Clip(v.Certificates), c)
		fix := "Put the CA's current certificate into trust.certificates." + a.Entry + ", or remove the old one."
		if c.Premature(n.Now) {
			// Unlike a node's own certificate, a CA's successor may well be handed out early.
			v.add(Finding{
				Code: fault.ClockWrong, Severity: diag.Warning, Subject: c.Path, Expected: "valid now",
				Actual: "valid only from " + diagnose.Timestamp(c.NotBefore), Fix: "Check the clock, unless that date is meant.",
			})
		} else {
			v.certificate(c, fix)
		}
	}
}
