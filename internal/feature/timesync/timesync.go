// Package timesync points the image's time daemon at the configured servers.
package timesync

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// ntpSettings are those of Flatcar's ntp.conf, which has no drop-ins.
const ntpSettings = `driftfile /var/lib/ntp/ntp.drift
restrict default nomodify nopeer noquery notrap limited kod
restrict 127.0.0.1
restrict ::1
`

// Config is the time section.
type Config struct {
	Servers []string `json:"servers,omitempty" doc:"NTP servers, as host names or addresses, for whichever of chrony, systemd-timesyncd and ntpd the image runs. Default: as the image has it."`
}

func unitFile(unit string) string { return paths.VendorUnitDir + "/" + unit }

// Needs names the files that Render looks at.
func (c Config) Needs() facts.Needs {
	if len(c.Servers) == 0 {
		return facts.Needs{}
	}
	return facts.Needs{Exist: []string{unitFile(paths.ChronydUnit), unitFile(paths.ChronyUnit), unitFile(paths.TimesyncdUnit), unitFile(paths.NTPUnit)}}
}

// Render validates the section and adds it to out. Every daemon that is installed gets the servers, so that it does
// not matter which one runs. None is started.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	servers := c.check(r.At("servers"))
	if len(servers) == 0 {
		return
	}
	installed := func(unit string) bool { return in.Facts.Exists(unitFile(unit)) }
	none := !slices.ContainsFunc(c.Needs().Exist, in.Facts.Exists)
	write := func(file, unit, text string) {
		out.Files = append(out.Files, desired.File{
			Path: file, Mode: 0o644, Content: []byte(desired.Header + text), Effects: []desired.Effect{{Action: desired.Restart, Unit: unit}},
		})
	}
	lines := func(options string) string {
		return "server " + strings.Join(servers, " "+options+"\nserver ") + " " + options + "\n"
	}

	// The image's sources, such as Azure's PTP clock, stay for when no server answers. prefer has chrony choose ours,
	// and trust keeps a source that disagrees from outvoting them.
	switch chrony := lines("iburst prefer trust"); {
	case installed(paths.ChronyUnit):
		write(paths.ChronyDropIn, paths.ChronyUnit, chrony)
	case installed(paths.ChronydUnit), none && !in.Facts.Live: // without a machine, assume Flatcar on Azure
		write(paths.ChronyDropIn, paths.ChronydUnit, chrony)
	}
	if installed(paths.NTPUnit) {
		write(paths.NTPConfig, paths.NTPUnit, lines("iburst")+ntpSettings)
	}
	// This one is always written, so that a node without any daemon needs only systemd's own.
	write(paths.TimesyncdDropIn, paths.TimesyncdUnit, "[Time]\nNTP=\nNTP="+strings.Join(servers, " ")+"\n")

	if none && in.Facts.Live {
		r.At("servers").Warnf("this image has none of chrony, systemd-timesyncd and ntpd, so nothing follows these servers").
			Hintf("add one to the image; nodeagent installs none")
	}
}

// check returns the good servers, each once.
func (c Config) check(r diag.Report) []string {
	var servers []string
	for i, server := range c.Servers {
		address, err := netip.ParseAddr(server)
		switch {
		case err != nil && !netname.IsName(strings.TrimSuffix(server, ".")), address.Zone() != "":
			r.Index(i).Errorf("%q is not a host name or an address", server).
				Hintf("give one server for each entry, such as ntp.example.com, without a port or options")
		case address.IsUnspecified(), address.IsMulticast():
			r.Index(i).Errorf("%s is not the address of a server", server).Hintf("give one such as 10.0.0.4")
		case !slices.ContainsFunc(servers, func(seen string) bool { return strings.EqualFold(seen, server) }):
			servers = append(servers, server)
		}
	}
	return servers
}
