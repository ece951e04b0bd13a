//go:build conformance

package teleport_test

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// startProxies serves each scheme on its default port, and returns the file of the CA for https. A proxy connects to
// nothing: it answers in the target's place, with the target, the scheme and the login that it was given.
func startProxies(t *testing.T) (ca string) {
	listen := func(port string) net.Listener {
		listener, err := net.Listen("tcp", ":"+port) // the namespace has only loopback
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener
	}
	plain := &httptest.Server{Listener: listen("80"), Config: &http.Server{Handler: connect("http")}}
	plain.Start()
	t.Cleanup(plain.Close)
	secure := &httptest.Server{Listener: listen("443"), Config: &http.Server{Handler: connect("https")}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	socks := listen("1080")
	go func() {
		for conn, err := socks.Accept(); err == nil; conn, err = socks.Accept() {
			serveSOCKS(conn)
		}
	}()

	ca = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return ca
}

func answer(conn net.Conn, header, target, scheme, login string) {
	_, _ = io.WriteString(conn, header+strings.TrimSpace(target+" through "+scheme+" "+login))
	_ = conn.Close()
}

func connect(scheme string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(r.Header.Get("Proxy-Authorization"), "Basic "))
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			answer(conn, "HTTP/1.1 200 OK\r\n\r\n", r.Host, scheme, string(login))
		}
	}
}

// serveSOCKS follows RFC 1928 and 1929, for a target that is given by name.
func serveSOCKS(conn net.Conn) {
	const noLogin, withPassword = 0, 2
	in := bufio.NewReader(conn)
	read := func(n int) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(in, data) // a short read shows in the answer
		return data
	}
	counted := func() []byte { return read(int(read(1)[0])) }

	read(1) // the version
	login := ""
	if slices.Contains(counted(), withPassword) {
		_, _ = conn.Write([]byte{5, withPassword})
		read(1)
		login = fmt.Sprintf("%s:%s", counted(), counted())
		_, _ = conn.Write([]byte{1, 0})
	} else {
		_, _ = conn.Write([]byte{5, noLogin})
	}
	read(4) // the version, the command, a reserved byte and the kind of address
	target := fmt.Sprintf("%s:%d", counted(), binary.BigEndian.Uint16(read(2)))
	answer(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00", target, "socks5", login)
}
