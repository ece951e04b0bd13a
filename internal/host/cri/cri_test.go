package cri

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The conformance tests ask real containerds. These cover the answers that those do not give.

func serve(t *testing.T, handler http.HandlerFunc) (socket string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "cri") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), os.RemoveAll(dir) })
	return listener.Addr().String()
}

func reply(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(body)
		w.Header().Set("Grpc-Status", statusOK)
	}
}

func refuse(status, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Grpc-Status", status)
		w.Header().Set("Grpc-Message", message)
	}
}

func condition(name string, holds bool) []byte {
	c := slices.Concat(encodeField(conditionType, []byte(name)), encodeField(conditionReason, []byte("Why")), encodeField(conditionMessage, []byte("because")))
	if holds {
		c = append(c, conditionStatus<<3, 1)
	}
	return encodeField(statusConditions, c)
}

func status(conditions ...[]byte) []byte {
	return encodeField(statusResponseStatus, slices.Concat(conditions...))
}

func TestReady(t *testing.T) {
	ready, empty := reply(frame(status(condition("NetworkReady", false), condition("RuntimeReady", true)))), reply(frame(nil))
	for name, tc := range map[string]struct {
		runtime, images http.HandlerFunc
		want            string
	}{
		"ready without a network": {ready, empty, ""},
		"not ready":               {reply(frame(status(condition("RuntimeReady", false), condition("NetworkReady", true)))), empty, "not ready: Why: because"},
		"no conditions":           {empty, empty, "lacks the condition"},
		"no image service":        {ready, refuse("12", "unknown service"), "failed to load"},
		"starting":                {refuse("2", "not%20initialized"), empty, "not initialized (gRPC status 2)"},
		"not gRPC":                {http.NotFound, empty, "HTTP 404"},
		"short frame":             {reply(frame([]byte("abc"))[:6]), empty, "malformed"},
		"bad message":             {reply(frame([]byte{0x0a, 0x7f})), empty, "malformed"},
		"endless":                 {reply(make([]byte, maxResponse+1)), empty, "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			err := Ready(t.Context(), serve(t, func(w http.ResponseWriter, r *http.Request) {
				map[string]http.HandlerFunc{"Status": tc.runtime, "ImageFsInfo": tc.images}[path.Base(r.URL.Path)](w, r)
			}))
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestReadyWithoutASocket(t *testing.T) {
	if err := Ready(t.Context(), filepath.Join(t.TempDir(), "s")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestReadyGivesUpOnAHungRuntime(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	socket := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if err := Ready(ctx, socket); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHasImage(t *testing.T) {
	socket := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var response []byte
		if request, _ := io.ReadAll(r.Body); string(request) == "\x00\x00\x00\x00\x09\x0a\x07\x0a\x05pause" {
			response = encodeField(imageStatusImage, nil)
		}
		reply(frame(response))(w, r)
	})
	for ref, want := range map[string]bool{"pause": true, "other": false} {
		if got, err := HasImage(t.Context(), socket, ref); got != want || err != nil {
			t.Errorf("%s: got %t, %v", ref, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(status(condition("RuntimeReady", true)))
	f.Add(binary.AppendUvarint([]byte{0x0a}, 1<<63))
	f.Add([]byte{0x09, 1, 2, 3, 4, 5, 6, 7, 8, 0x15, 1, 2, 3, 4})
	f.Fuzz(func(t *testing.T, data []byte) {
		if runtimeReady(data) == nil && !bytes.Contains(data, []byte("RuntimeReady")) {
			t.Fatal("ready without the condition")
		}
		if body, err := unframe(data); err == nil && !bytes.Equal(frame(body), data) {
			t.Fatal("the frame does not read back")
		}
		// Whatever decodes must end exactly where a further field would begin.
		if _, err := decode(data); err == nil {
			m, err := decode(slices.Concat(data, encodeField(7, data)))
			if err != nil || !bytes.Equal(m.last(7).bytes, data) {
				t.Fatalf("an appended field reads back as %x, %v", m.last(7).bytes, err)
			}
		}
	})
}
