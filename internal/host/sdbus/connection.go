package sdbus

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Socket is a place where systemd can be reached.
type Socket struct {
	Path string
	// Direct marks systemd's own socket, which has no bus daemon to greet.
	Direct bool
}

// connection is a connection together with the means to break it. The D-Bus library blocks without a deadline
// in authentication and in every write, and closing its sockets is the one thing that ends both.
type connection struct {
	*systemd.Conn
	sever context.CancelFunc
}

// connect tries each socket in turn. ctx bounds the attempt, not the life of the connection.
func connect(ctx context.Context, sockets []Socket) (connection, error) {
	err := errors.New("no socket to try")
	for _, socket := range sockets {
		life, sever := context.WithCancel(context.WithoutCancel(ctx))
		keep := context.AfterFunc(ctx, sever)
		var conn *systemd.Conn
		// go-systemd dials twice, and each connection to systemd's own socket would be sent every signal.
		conn, err = systemd.NewConnection(sync.OnceValues(func() (*dbus.Conn, error) { return dial(life, socket) }))
		if keep() && err == nil {
			return connection{conn, sever}, nil
		}
		sever()
		if ctx.Err() != nil {
			return connection{}, context.Cause(ctx)
		}
	}
	return connection{}, err
}

// dial returns an authenticated connection, which closes when life ends.
func dial(life context.Context, socket Socket) (*dbus.Conn, error) {
	raw, err := new(net.Dialer).DialContext(life, "unix", socket.Path)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(life, func() { _ = raw.Close() })
	conn, err := dbus.NewConn(raw, dbus.WithContext(life))
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		return nil, err
	}
	if socket.Direct {
		return conn, wake(life, conn)
	}
	return conn, conn.Hello()
}

// wake pings until systemd answers. When systemd reads the first call together with the last line of the
// authentication, it can leave that call unanswered until more data arrives.
func wake(life context.Context, conn *dbus.Conn) error {
	const maxPings = 16 // the doubling pauses add up to more than any deadline
	answers := make(chan *dbus.Call, maxPings)
	manager := conn.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	for i := range maxPings {
		manager.Go("org.freedesktop.DBus.Peer.Ping", 0, answers)
		select {
		case answer := <-answers:
			if _, refused := errors.AsType[dbus.Error](answer.Err); refused {
				return nil // a refusal is an answer too
			}
			return answer.Err
		case <-life.Done():
			return life.Err()
		case <-time.After(5 * time.Millisecond << i):
		}
	}
	return errors.New("no answer to a ping")
}
