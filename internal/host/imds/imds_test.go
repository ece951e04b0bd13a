package imds

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const document = `{"compute": {"vmSize": "Standard_D4s_v5", "location": "westeurope", "zone": "2", "priority": "Spot",
	"tags": "team:a;b", "tagsList": [{"name": "team", "value": "a;b"}]}, "network": {}}`

// fakeClock moves only when it is waited on.
type fakeClock struct {
	elapsed atomic.Int64
	pauses  []time.Duration
}

func (c *fakeClock) since() time.Duration { return time.Duration(c.elapsed.Load()) }
func (c *fakeClock) Now() time.Time       { return time.Unix(0, c.elapsed.Load()) }

func (c *fakeClock) After(d time.Duration) <-chan time.Time {
	c.elapsed.Add(int64(d))
	c.pauses = append(c.pauses, d)
	return time.After(0)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetch(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/metadata/instance?api-version=2021-02-01" || r.Header.Get("Metadata") != "true" || r.Header.Get("X-Forwarded-For") != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, document)
	})
	got, err := Fetch(t.Context(), endpoint+"/")
	want := &facts.Azure{VMSize: "Standard_D4s_v5", Location: "westeurope", Zone: "2", Priority: "Spot", Tags: map[string]string{"team": "a;b"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRetries(t *testing.T) {
	const hangUp, never = 0, time.Hour
	tests := []struct {
		name       string
		status     int
		retryAfter string
		until      time.Duration
		waited     time.Duration
		err        string
	}{
		{name: "gone for all of the 70 s", status: 410, until: 70 * time.Second, waited: 70 * time.Second},
		{name: "gone for good", status: 410, until: never, waited: 70 * time.Second, err: "answered 410 Gone, for 1m10s"},
		{name: "throttled", status: 429, until: time.Second, waited: 1750 * time.Millisecond},
		{name: "told how long", status: 429, retryAfter: "7", until: time.Second, waited: 7 * time.Second},
		{name: "told too long", status: 429, retryAfter: "9000", until: never, waited: 70 * time.Second, err: "429"},
		{name: "server error", status: 503, until: never, waited: 70 * time.Second, err: "503"},
		{name: "lost connection", status: hangUp, until: 1, waited: firstPause},
		{name: "a partial answer at first", status: 200, until: 1, waited: firstPause},
		{name: "bad request", status: 400, until: never, err: "400"},
		{name: "not found at first", status: 404, until: time.Second, waited: 1750 * time.Millisecond},
		{name: "never found", status: 404, until: never, waited: 70 * time.Second, err: "404"},
		{name: "bad method", status: 405, until: never, err: "405"},
		{name: "redirect", status: 302, until: never, err: "302"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			clock := &fakeClock{}
			endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if clock.since() >= tt.until || r.URL.Path == "/elsewhere" {
					_, _ = io.WriteString(w, document)
					return
				}
				if tt.status == hangUp {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Retry-After", tt.retryAfter)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(tt.status)
				_, _ = io.WriteString(w, `{"compute": {}}`)
			})
			_, err := fetch(t.Context(), endpoint, clock)
			wantError(t, err, tt.err)
			if clock.since() != tt.waited || slices.ContainsFunc(clock.pauses, func(d time.Duration) bool { return d <= time.Second/5 }) {
				t.Errorf("paused %v; want %s in all, at under five requests a second", clock.pauses, tt.waited)
			}
		})
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && (fault.CodeOf(err) != fault.Metadata || !strings.Contains(err.Error(), text)) {
		t.Errorf("got %v; want %q", err, text)
	}
}

func TestBadAnswersAreFinal(t *testing.T) {
	for body, want := range map[string]string{
		"<html>":                                "not instance metadata",
		"{}":                                    "lacks compute.vmSize",
		strings.Repeat(" ", maxBody) + document: "larger than 1 MiB",
	} {
		clock := &fakeClock{}
		_, err := fetch(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }), clock)
		wantError(t, err, want)
		if len(clock.pauses) > 0 {
			t.Errorf("%s: asked again", want)
		}
	}
}

func TestTheContextEndsTheRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	clock := &fakeClock{}
	_, err := fetch(ctx, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		w.WriteHeader(http.StatusGone)
	}), clock)
	if !errors.Is(err, context.Canceled) || len(clock.pauses) > 1 {
		t.Errorf("got %v after %v", err, clock.pauses)
	}
}

func TestMalformedEndpoint(t *testing.T) {
	_, err := fetch(t.Context(), "no scheme", &fakeClock{})
	wantError(t, err, "http://HOST[:PORT]")
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(document))
	f.Fuzz(func(t *testing.T, body []byte) {
		if azure, err := decode(body); err == nil && azure.VMSize == "" {
			t.Error("accepted an answer without a size")
		}
	})
}
