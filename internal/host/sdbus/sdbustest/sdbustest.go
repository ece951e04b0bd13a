// Package sdbustest plays systemd's side of D-Bus on a socket of the test's own.
package sdbustest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/nodeagent/nodeagent/internal/host/sdbus"
)

// Job is the path of every job that a Reply starts, and JobID its number.
const (
	Job   = dbus.ObjectPath("/org/freedesktop/systemd1/job/7")
	JobID = 7
)

// Reply is the answer to one call of the manager.
type Reply struct {
	Body []any
	// Error names a refusal, such as "NoSuchUnit".
	Error string
	// JobResult, if set, follows the answer in a JobRemoved signal.
	JobResult string
	// Silent sends no answer at all.
	Silent bool
}

// Units is the answer to ListUnitsByNames.
func Units(units ...systemd.UnitStatus) Reply {
	for i := range units {
		units[i].Path, units[i].JobPath = "/unit", "/"
	}
	return Reply{Body: []any{units}}
}

// Server is a stand-in for systemd.
type Server struct {
	Socket sdbus.Socket

	handle func(method string, args []any) Reply
	mu     sync.Mutex
	conns  []net.Conn
}

// Listen returns a unix socket that lasts as long as the test. Nothing accepts on it.
func Listen(t *testing.T) net.Listener {
	t.Helper()
	dir, err := os.MkdirTemp("", "bus") // t.TempDir can be too long for a socket's name
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Start serves the manager's methods with handle, one call at a time.
func Start(t *testing.T, handle func(method string, args []any) Reply) *Server {
	t.Helper()
	listener := Listen(t)
	s := &Server{Socket: sdbus.Socket{Path: listener.Addr().String(), Direct: true}, handle: handle}
	t.Cleanup(s.Disconnect)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			go s.serve(conn)
		}
	}()
	return s
}

// Bus returns a client of the server.
func (s *Server) Bus(t *testing.T) *sdbus.Bus {
	bus := &sdbus.Bus{Sockets: []sdbus.Socket{s.Socket}, Timeout: time.Minute}
	t.Cleanup(bus.Close)
	return bus
}

// Disconnect closes every connection, as systemd does when it executes itself again.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	s.conns = nil
}

func (s *Server) serve(conn net.Conn) {
	in := bufio.NewReader(conn)
	authenticate(in, conn)
	for first := true; ; first = false {
		call, err := dbus.DecodeMessage(in)
		if err != nil {
			return
		}
		if first && member(call) != "Hello" {
			// Like systemd at its worst, sit on the first call until more data arrives.
			_, _ = in.Peek(1)
		}
		s.answer(conn, call)
	}
}

func authenticate(in *bufio.Reader, out io.Writer) {
	for {
		line, err := in.ReadString('\n')
		answer := "OK 0123456789abcdef0123456789abcdef"
		switch line = strings.Trim(line, "\x00\r\n"); {
		case err != nil, line == "BEGIN":
			return
		case line == "AUTH":
			answer = "REJECTED EXTERNAL"
		}
		_, _ = io.WriteString(out, answer+"\r\n")
	}
}

func member(call *dbus.Message) string {
	name, _ := call.Headers[dbus.FieldMember].Value().(string)
	return name
}

type headers = map[dbus.HeaderField]dbus.Variant

func (s *Server) answer(conn net.Conn, call *dbus.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reply Reply
	switch method := member(call); method {
	case "Ping", "AddMatch":
	case "Hello":
		reply.Body = []any{":1.1"}
	default:
		reply = s.handle(method, call.Body)
	}

	to := headers{dbus.FieldReplySerial: dbus.MakeVariant(call.Serial())}
	switch {
	case reply.Silent:
	case reply.Error != "":
		to[dbus.FieldErrorName] = dbus.MakeVariant("org.freedesktop.systemd1." + reply.Error)
		send(conn, dbus.TypeError, to, "refused with "+reply.Error)
	default:
		send(conn, dbus.TypeMethodReply, to, reply.Body...)
	}
	if reply.JobResult == "" {
		return
	}
	for _, listener := range s.conns {
		send(listener, dbus.TypeSignal, headers{
			dbus.FieldPath:      dbus.MakeVariant(dbus.ObjectPath("/org/freedesktop/systemd1")),
			dbus.FieldInterface: dbus.MakeVariant("org.freedesktop.systemd1.Manager"),
			dbus.FieldMember:    dbus.MakeVariant("JobRemoved"),
		}, uint32(JobID), Job, "unit", reply.JobResult)
	}
}

func send(conn net.Conn, kind dbus.Type, h headers, body ...any) {
	if len(body) > 0 {
		h[dbus.FieldSignature] = dbus.MakeVariant(dbus.SignatureOf(body...))
	}
	_ = (&dbus.Message{Type: kind, Headers: h, Body: body}).EncodeTo(conn, binary.LittleEndian)
}
