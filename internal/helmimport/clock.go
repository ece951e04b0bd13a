package helmimport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature/units"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// clock takes ntpd's servers if that is enabled, since the chart then masks the other daemons.
func (c *converter) clock() {
	systemd := c.values.at(provider + ".components.systemd")
	timesyncd := systemd.at("timesyncd.ntp")
	ntpd := systemd.at("ntpd")
	add := func(origin value, text string) {
		for _, server := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
			if servers := &c.config.Time.Servers; !slices.Contains(*servers, server) {
				c.from(origin, "time", "servers", diag.IndexStep(len(*servers)))
				*servers = append(*servers, server)
			}
		}
	}
	if !ntpd.at("enabled").enabled() {
		ntpd.skip("servers")
		for _, item := range timesyncd.items() {
			add(item, item.text())
		}
		if len(c.config.Time.Servers) > 0 {
			timesyncd.report(diag.Note, "", "the servers go to whichever time daemon the image runs; the chart tells only systemd-timesyncd, and Flatcar on Azure runs chrony")
		}
		return
	}

	timesyncd.seen.whole = true
	for _, item := range ntpd.at("servers").items() {
		add(item, item.at("address").text())
		for _, poll := range []value{item.at("minpoll"), item.at("maxpoll")} {
			if poll.given() {
				poll.lost("the time daemon polls at its own intervals", "")
			}
		}
	}
	if len(c.config.Time.Servers) == 0 {
		for i := range 4 {
			add(ntpd, strconv.Itoa(i)+".flatcar.pool.ntp.org") // the chart's
		}
	}
	put(&c.config.Units, "ntpd.service", units.Unit{Enabled: new(true)})
	for _, other := range []string{"chronyd.service", "systemd-timesyncd.service"} {
		put(&c.config.Hardening.MaskUnits, other, true)
	}
	c.comment("With the two masks, this has ntpd keep the time. Without all three, the image's daemon gets the servers.", "units", "ntpd.service")
}
