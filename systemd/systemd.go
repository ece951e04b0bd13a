// Package systemd holds the unit files that never vary. They are embedded, so apply and render share one source.
package systemd

import (
	"embed"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Binary is where the units expect nodeagent. /usr is read-only on Flatcar.
const Binary = "/opt/bin/nodeagent"

// TeleportPIDFile is where teleport.service has Teleport write its process ID.
const TeleportPIDFile = "/run/teleport.pid"

//go:embed *.service *.service.d/*.conf
var units embed.FS

// File returns the embedded unit or drop-in of that name. It panics on a name that is not embedded.
func File(name string) desired.File {
	content, err := units.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return desired.File{Path: desired.UnitDir + "/" + name, Mode: 0o644, Content: content, Deliver: true}
}
