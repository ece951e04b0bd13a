//go:build conformance

package sdbus_test

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/nodeagent/nodeagent/internal/host/sdbus"
	"github.com/nodeagent/nodeagent/internal/host/sdbus/sdbustest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

type manager struct{}

func (manager) Reload() *dbus.Error { return nil }

func TestThroughARealBusDaemon(t *testing.T) {
	socket := sdbustest.Listen(t).Addr().String() + "2"
	config := `<busconfig><listen>unix:path=` + socket + `</listen><policy context="default">
		<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`
	if err := os.WriteFile(socket+".conf", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	daemon := exec.CommandContext(t.Context(), "dbus-daemon", "--nofork", "--print-address", "--config-file="+socket+".conf")
	out, err := daemon.StdoutPipe()
	if err = errors.Join(err, daemon.Start()); errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}

	bus := &sdbus.Bus{Sockets: []sdbus.Socket{{Path: socket}}, Timeout: time.Minute}
	defer bus.Close()
	wantFault(t, bus.Reload(t.Context()), fault.Systemd, "org.freedesktop.systemd1")

	systemd, err := dbus.Connect("unix:path="+socket, dbus.WithContext(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	exportErr := systemd.Export(manager{}, "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
	_, nameErr := systemd.RequestName("org.freedesktop.systemd1", 0)
	if err := errors.Join(exportErr, nameErr, bus.Reload(t.Context())); err != nil {
		t.Error(err)
	}
}
