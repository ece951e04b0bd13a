// Package timesync points the image's time daemon at the configured servers.
package timesync

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Config is the time section.
type Config struct {
	Servers []string `json:"servers,omitempty" doc:"NTP servers, as host names or addresses, for whichever of chrony, systemd-timesyncd and ntpd the image runs. Default: as the image has it."`
}

// Needs names the files that Render looks at.
func (c Config) Needs() facts.Needs { return facts.Needs{} }

// Render validates the section and adds it to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {}
