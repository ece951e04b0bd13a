package verify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestTrust(t *testing.T) {
	const file = " /etc/ssl/certs/nodeagent-corp.pem"
	for _, c := range []struct {
		from, to int
		bundled  bool
		want     string
	}{
		{-100, 100, true, ""},
		{-100, 100, false, "error FILE_CHANGED " + castore.Bundle},
		{-100, 10, true, "warning CERT_EXPIRING" + file},
		{-100, -1, true, "error CERT_EXPIRED" + file},
		{10, 100, true, "warning CLOCK_WRONG" + file},
	} {
		n := diagnosetest.New(t, fmt.Sprintf("trust: {certificates: {corp: %q}}", diagnosetest.Certificate(t, c.from, c.to)), facts.File{Path: castore.FlatcarBundle})
		if c.bundled {
			if err := live.UpdateTrust(n.Root); err != nil {
				t.Fatal(err)
			}
		}
		report := Run(t.Context(), n.Snapshot(), false)
		var got []string
		for _, f := range report.Findings {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Code, " ", f.Subject))
			if strings.HasPrefix(string(f.Code), "CERT_") && !strings.Contains(f.Fix, "trust.certificates.corp") {
				t.Errorf("the fix is %q", f.Fix)
			}
		}
		if strings.Join(got, "\n") != c.want || len(report.Certificates) != 1 {
			t.Errorf("got %q and %d certificates, want %q", got, len(report.Certificates), c.want)
		}
	}
}
