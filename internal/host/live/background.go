package live

import (
	"context"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/nodeagent/nodeagent/internal/host/sdbus"
)

// Background is a command that systemd runs in a unit without a file, which is forgotten when it ends.
type Background struct {
	Unit, Description string
	After, Command    []string
}

// Launch does not wait for the command. One that is still running starts over, so only one runs at a time.
func (n *Node) Launch(ctx context.Context, b Background) error {
	return n.bus.Call(ctx, "start "+b.Unit, func(ctx context.Context, c *systemd.Conn) error {
		if _, err := c.RestartUnitContext(ctx, b.Unit, "replace", nil); !sdbus.Refused(err, noSuchUnit) {
			return err
		}
		_, err := c.StartTransientUnitContext(ctx, b.Unit, "replace", []systemd.Property{
			systemd.PropDescription(b.Description),
			systemd.PropAfter(b.After...),
			systemd.PropExecStart(b.Command, true),
			{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
		}, nil)
		return err
	})
}
