// Package sdbus calls systemd over D-Bus. It connects on first use, and no call outlasts its deadline.
package sdbus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	defaultTimeout = 10 * time.Second
	// systemd sends every signal to each connection on its own socket, which costs both sides much of a busy
	// boot. So a connection that is not used is dropped. Whoever waits for a job's signal polls more often.
	idleTimeout = 2 * time.Second
)

// Bus is the way to one systemd. It is safe for concurrent use; calls take turns.
type Bus struct {
	// Sockets are tried in order.
	Sockets []Socket
	// Timeout bounds connecting, and an ordinary call.
	Timeout time.Duration

	mu   sync.Mutex
	conn connection
	// used is when the last call ended.
	used time.Time
}

// New returns the way to this machine's systemd. Root prefers systemd's own socket, which works before the bus
// daemon is up.
func New() *Bus {
	sockets := []Socket{{Path: "/run/systemd/private", Direct: true}, {Path: "/run/dbus/system_bus_socket"}}
	if os.Geteuid() != 0 {
		sockets = sockets[1:]
	}
	return &Bus{Sockets: sockets, Timeout: defaultTimeout}
}

// Close drops the connection. A later call makes a new one.
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop()
}

func (b *Bus) dropIfIdle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.used) >= idleTimeout {
		b.drop()
	}
}

func (b *Bus) drop() {
	if b.conn.Conn != nil {
		b.conn.sever()
		b.conn = connection{}
	}
}

// Call runs one method of systemd. what completes the sentence "cannot …". The error is a fault.UnitFailed when
// systemd refused, and a fault.Systemd when it could not be asked.
func (b *Bus) Call(ctx context.Context, what string, method func(context.Context, *systemd.Conn) error) error {
	return b.call(ctx, what, b.Timeout, method)
}

// Reload makes systemd read its unit files again. It answers only once it has, which can be slow on a busy node.
func (b *Bus) Reload(ctx context.Context) error {
	return b.call(ctx, "reload systemd", 3*b.Timeout, func(ctx context.Context, c *systemd.Conn) error {
		return c.ReloadContext(ctx)
	})
}

// Units returns the status of each unit, in the order asked. An alias is answered under the unit's own name.
func (b *Bus) Units(ctx context.Context, names ...string) (units []systemd.UnitStatus, err error) {
	what := "read the state of " + strings.Join(names, ", ")
	err = b.Call(ctx, what, func(ctx context.Context, c *systemd.Conn) (err error) {
		units, err = c.ListUnitsByNamesContext(ctx, names)
		return err
	})
	if err == nil && len(units) != len(names) { // systemd leaves out what it cannot parse
		return nil, fault.New(fault.UnitFailed, "cannot %s: a unit's name is not valid", what)
	}
	return units, err
}

// Refused reports whether systemd answered with one of the named errors, such as "NoSuchUnit".
func Refused(err error, names ...string) bool {
	reply, _ := errors.AsType[dbus.Error](err)
	name, ok := strings.CutPrefix(reply.Name, "org.freedesktop.systemd1.")
	return ok && slices.Contains(names, name)
}

func (b *Bus) call(ctx context.Context, what string, timeout time.Duration, method func(context.Context, *systemd.Conn) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.ensureConnected(ctx); err != nil {
		return fault.New(fault.Systemd, "cannot %s: connecting to systemd: %w", what, err)
	}

	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	keep := context.AfterFunc(ctx, b.conn.sever)
	err := method(ctx, b.conn.Conn)
	b.used = time.Now()
	time.AfterFunc(idleTimeout, b.dropIfIdle)
	if !keep() {
		b.drop()
	}
	if err != nil && ctx.Err() != nil { // the method may see the context end before sever has been started
		err = context.Cause(ctx)
	}
	if err != nil {
		return fault.New(codeOf(err), "cannot %s: %w", what, err)
	}
	return nil
}

func (b *Bus) ensureConnected(ctx context.Context) (err error) {
	if b.conn.Conn != nil && b.conn.Connected() {
		return nil
	}
	b.drop() // systemd closes its connections when it executes itself again
	ctx, cancel := withTimeout(ctx, b.Timeout)
	defer cancel()
	b.conn, err = connect(ctx, b.Sockets)
	return err
}

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer after %s", timeout))
}

// codeOf tells systemd's own refusals from the errors that a bus daemon sends in its stead.
func codeOf(err error) fault.Code {
	reply, ok := errors.AsType[dbus.Error](err)
	if !ok {
		return fault.Systemd
	}
	switch strings.TrimPrefix(reply.Name, "org.freedesktop.DBus.Error.") {
	case "NoReply", "Timeout", "TimedOut", "ServiceUnknown", "NameHasNoOwner", "Disconnected", "LimitsExceeded":
		return fault.Systemd
	}
	return fault.UnitFailed
}
