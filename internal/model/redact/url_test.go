package redact

import (
	"slices"
	"strings"
	"testing"
)

func TestCredentialsInURLs(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("0f", 32)
	for _, c := range []struct{ text, shown, address, password string }{
		{"http://u:pw@shared-proxy:3128", "http://<redacted>@shared-proxy:3128", "shared-proxy:3128", "pw"},
		{"u:pw@sha256:3128", "<redacted>@sha256:3128", "sha256:3128", "pw"},
		{"https://u:p@w/#@h/a", "https://<redacted>@h/a", "h/a", "p@w/#"},
		{"u:p://w@h", "<redacted>@h", "h", "p://w"},
		{"https://token@h", "https://<redacted>@h", "h", "token"},
		{"u:pw@h/pause:3" + digest, "<redacted>@h/pause:3" + digest, "h/pause:3" + digest, "pw"},
		{"h/pause:3" + digest, "h/pause:3" + digest, "h/pause:3" + digest, ""},
		{"getty@tty1.service", "getty@tty1.service", "tty1.service", ""},
		{"https://h/a?se=1&sig=open", "https://h/a?<redacted>", "h/a?se=1&sig=open", "open"},
	} {
		passwords := strings.Join(Passwords(c.text), " ")
		if got := []string{URL(c.text), Address(c.text), passwords}; !slices.Equal(got, []string{c.shown, c.address, c.password}) {
			t.Errorf("%s: got %q", c.text, got)
		}
	}
}
