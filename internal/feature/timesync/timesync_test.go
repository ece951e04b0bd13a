package timesync

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func render(servers []string, installed ...string) featuretest.Result {
	c := Config{Servers: servers}
	files := map[string]string{}
	for _, unit := range installed {
		files[unitFile(unit)] = ""
	}
	return featuretest.Render(c.Render, feature.Input{Facts: featuretest.Machine(c.Needs(), files)})
}

func TestEachInstalledDaemonGetsTheServers(t *testing.T) {
	servers := []string{"ntp.example.com", "fd00::1", "NTP.example.com"}
	flatcar := render(servers, paths.ChronydUnit, paths.NTPUnit, paths.TimesyncdUnit)
	flatcar.Expect(t)
	for _, want := range []struct{ file, unit, text string }{
		{paths.ChronyDropIn, "chronyd.service", "server ntp.example.com iburst prefer trust\nserver fd00::1 iburst prefer trust\n"},
		{paths.NTPConfig, "ntpd.service", "server ntp.example.com iburst\nserver fd00::1 iburst\n" + ntpSettings},
		{paths.TimesyncdDropIn, "systemd-timesyncd.service", "[Time]\nNTP=\nNTP=ntp.example.com fd00::1\n"},
	} {
		if f := flatcar.File(want.file); string(f.Content) != desired.Header+want.text || f.Effects[0].String() != "restart "+want.unit {
			t.Errorf("%s: %v\n%s", want.file, f.Effects, f.Content)
		}
	}
	if debian := render(servers, paths.ChronyUnit); len(debian.Files) != 2 || debian.File(paths.ChronyDropIn).Effects[0].Unit != "chrony.service" {
		t.Errorf("Debian: %+v", debian.Files)
	}
	if got := render(nil, paths.ChronyUnit); len(got.Files) > 0 {
		t.Errorf("without servers: %+v", got.Files)
	}
}

func TestProblems(t *testing.T) {
	render([]string{"ntp.example.com."}).Expect(t, "warning: servers: this image has none of")
	for _, bad := range []string{"", "a b", "a\nallow all", "a:123", "ntp://a", "[::1]", "fe80::1%eth0", "10.0.0.256", "-a", "#a", "0.0.0.0", strings.Repeat("a", 64)} {
		render([]string{"good", bad}, paths.ChronyUnit).Expect(t, "error: servers[1]: ")
	}
}
