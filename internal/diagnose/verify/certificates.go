package verify

import (
	"path"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const day = 24 * time.Hour

func (v verifier) certificate(c kubeadm.Certificate, fix string) {
	now := v.node.Now
	life, left := c.NotAfter.Sub(c.NotBefore), c.NotAfter.Sub(now)
	// A short-lived certificate would otherwise be due from its first day.
	notice := min(30*day, life/3)
	if c.Rotating {
		notice = life / 10 // the kubelet renews between 70% and 90% of the life
	}
	switch {
	case c.Premature(now):
		actual := "valid only from " + diagnose.Timestamp(c.NotBefore) + ", and the clock says " + diagnose.Timestamp(now)
		v.add(Finding{Code: fault.ClockWrong, Subject: c.Path, Expected: "valid now", Actual: actual})
	case left <= 0:
		v.add(Finding{Code: fault.CertificateExpired, Subject: c.Path, Expected: "valid now", Actual: "expired at " + diagnose.Timestamp(c.NotAfter), Fix: fix})
	case left < notice:
		v.add(Finding{
			Code: fault.CertificateExpires, Severity: diag.Warning, Subject: c.Path, Fix: fix,
			Expected: "valid for more than " + span(notice), Actual: "expires in " + span(left) + ", at " + diagnose.Timestamp(c.NotAfter),
		})
	}
}

func renewal(c kubeadm.Certificate) string {
	switch {
	case c.Rotating:
		return "The kubelet should have renewed it: look for a pending request in `kubectl get csr`, or replace the node."
	case strings.HasPrefix(c.Path, "/var/lib/kubelet/"):
		return "Delete it with its key and restart the kubelet, which makes a new one."
	case strings.HasSuffix(path.Base(c.Path), "ca.crt"):
		return "Rotate the cluster's CA; kubeadm does not renew it."
	}
	return "Replace the node, or run `kubeadm certs renew all` and restart the control plane's static pods."
}

func span(d time.Duration) string {
	if d < 2*day {
		return diag.Count(int(d/time.Hour), "hour")
	}
	return diag.Count(int(d/day), "day")
}
