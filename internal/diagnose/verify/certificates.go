package verify

import (
	"path"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/cli/style"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const day = 24 * time.Hour

func judgeCertificate(c kubeadm.Certificate, now time.Time) []Finding {
	life, left := c.NotAfter.Sub(c.NotBefore), c.NotAfter.Sub(now)
	// A short-lived certificate would otherwise be due from its first day.
	notice := min(30*day, life/3)
	if c.Rotating {
		notice = life / 10 // the kubelet renews between 70% and 90% of the life
	}
	f := Finding{Subject: c.Path, Expected: "valid for more than " + span(notice), Fix: renewal(c)}
	switch {
	case c.Premature(now):
		f.Code, f.Expected, f.Fix = fault.ClockWrong, "valid now", ""
		f.Actual = "valid only from " + stamp(c.NotBefore) + ", and the clock says " + stamp(now)
	case left <= 0:
		f.Code, f.Expected, f.Actual = fault.CertificateExpired, "valid now", "expired at "+stamp(c.NotAfter)
	case left < notice:
		f.Code, f.Severity, f.Actual = fault.CertificateExpires, diag.Warning, "expires in "+span(left)+", at "+stamp(c.NotAfter)
	default:
		return nil
	}
	return []Finding{f}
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

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func span(d time.Duration) string {
	if d < 2*day {
		return style.Count(int(d/time.Hour), "hour")
	}
	return style.Count(int(d/day), "day")
}
