package sdbus_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"github.com/nodeagent/nodeagent/internal/host/sdbus"
	"github.com/nodeagent/nodeagent/internal/host/sdbus/sdbustest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s); want %s with %q", err, fault.CodeOf(err), code, text)
	}
}

func agree(string, []any) sdbustest.Reply { return sdbustest.Reply{} }

func TestAbsentSocket(t *testing.T) {
	bus := &sdbus.Bus{Sockets: []sdbus.Socket{{Path: "no-such-socket"}}, Timeout: time.Minute}
	wantFault(t, bus.Reload(t.Context()), fault.Systemd, "cannot reload systemd: connecting to systemd: dial unix no-such-socket")
}

func TestFallsBackOnTheBusDaemon(t *testing.T) {
	server := sdbustest.Start(t, agree)
	bus := server.Bus(t)
	bus.Sockets = []sdbus.Socket{{Path: "no-such-socket", Direct: true}, {Path: server.Socket.Path}}
	if err := bus.Reload(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestSilenceDuringAuthentication(t *testing.T) {
	bus := &sdbus.Bus{Sockets: []sdbus.Socket{{Path: sdbustest.Listen(t).Addr().String()}}, Timeout: 20 * time.Millisecond}
	wantFault(t, bus.Reload(t.Context()), fault.Systemd, "connecting to systemd: no answer after 20ms")
}

func TestSilenceAfterConnecting(t *testing.T) {
	bus := sdbustest.Start(t, func(method string, _ []any) sdbustest.Reply {
		return sdbustest.Reply{Silent: method != "Reload"}
	}).Bus(t)
	if err := bus.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	bus.Timeout = 20 * time.Millisecond
	_, err := bus.Units(t.Context(), "a.service")
	wantFault(t, err, fault.Systemd, "cannot read the state of a.service: no answer after 20ms")

	bus.Timeout = time.Minute
	if err := bus.Reload(t.Context()); err != nil {
		t.Errorf("after the silence: %v", err)
	}
}

func TestCancellationEndsOnlyThatCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	bus := sdbustest.Start(t, func(string, []any) sdbustest.Reply {
		defer cancel()
		return sdbustest.Reply{Silent: ctx.Err() == nil}
	}).Bus(t)
	if err := bus.Reload(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := bus.Reload(t.Context()); err != nil {
		t.Errorf("the next call: %v", err)
	}
}

func TestReconnects(t *testing.T) {
	server := sdbustest.Start(t, agree)
	bus := server.Bus(t)
	if err := bus.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	err := bus.Call(t.Context(), "ask", func(ctx context.Context, c *systemd.Conn) error {
		server.Disconnect()
		for c.Connected() {
			time.Sleep(time.Millisecond)
		}
		return c.ReloadContext(ctx)
	})
	wantFault(t, err, fault.Systemd, "cannot ask")
	if err := bus.Reload(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAnIdleConnectionIsDropped(t *testing.T) {
	bus := sdbustest.Start(t, agree).Bus(t)
	var conn *systemd.Conn
	if err := bus.Call(t.Context(), "ask", func(_ context.Context, c *systemd.Conn) error { conn = c; return nil }); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); conn.Connected(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it is still open")
		}
	}
	if err := bus.Reload(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRefusal(t *testing.T) {
	err := sdbustest.Start(t, func(string, []any) sdbustest.Reply { return sdbustest.Reply{Error: "DiskFull"} }).Bus(t).Reload(t.Context())
	wantFault(t, err, fault.UnitFailed, "refused with DiskFull")
	if !sdbus.Refused(err, "NoSuchUnit", "DiskFull") || sdbus.Refused(err, "NoSuchUnit") || sdbus.Refused(nil, "DiskFull") {
		t.Error("Refused does not tell refusals apart")
	}
}
