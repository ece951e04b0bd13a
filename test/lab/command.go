//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	agentAddress = GuestIP + ":7000"
	// teleportProxyCertificate is what the Teleport stand-in takes its proxy to present.
	teleportProxyCertificate = "/opt/lab/teleport-proxy.crt"
)

// agentClient keeps its connection open, and ignores any proxy in the environment.
var agentClient = &http.Client{Transport: &http.Transport{}}

// Result is the outcome of a script in the guest.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// TeleportStart is what the Teleport stand-in recorded when it started or reloaded.
type TeleportStart struct {
	Time        time.Time
	Reload      bool
	Token       string
	ProxyServer string
	Labels      map[string]string
	// TrustsProxy says whether the system's roots then vouched for a certificate from [Lab.CA]. It needs Machine.Azure.
	TrustsProxy bool
}

// Try runs a script as root under "bash -e -o pipefail", and returns its outcome whatever that is.
func (g *Guest) Try(script string) Result {
	g.t.Helper()
	result, err := g.send(script, "", 2*patience)
	must(g.t, err)
	return result
}

// Run runs a script that must succeed, and returns its output without the space around it.
func (g *Guest) Run(script string) string {
	g.t.Helper()
	result := g.Try(script)
	must(g.t, result.err(script))
	return strings.TrimSpace(result.Stdout)
}

// WaitFor repeats a script until it succeeds.
func (g *Guest) WaitFor(script string) {
	g.t.Helper()
	Eventually(g.t, patience, "a script to succeed", func() error {
		result := g.Try(script)
		if result.ExitCode != 0 {
			time.Sleep(time.Second) // each try takes CPU from what it waits for
		}
		return result.err(script)
	})
}

// WaitBooted waits until systemd has finished every job of the boot, which includes kubeadm and
// cloud-init, and returns the names of the units that failed.
func (g *Guest) WaitBooted() (failed []string) {
	g.t.Helper()
	return strings.Fields(g.Run(`systemctl is-system-running --wait >/dev/null || true
		systemctl --failed --plain --no-legend | cut -d' ' -f1`))
}

// WaitJoined waits for the end of the first boot, and fails unless kubeadm left its sentinel.
func (g *Guest) WaitJoined() {
	g.t.Helper()
	if failed := g.WaitBooted(); g.Try("test -e "+Sentinel).ExitCode != 0 {
		g.t.Fatalf("the boot ended without %s; failed units: %v", Sentinel, failed)
	}
}

// Put writes a file and its directories. It replaces the file by a rename, and does not sync.
func (g *Guest) Put(f File) {
	g.t.Helper()
	script := fmt.Sprintf(`f='%s'; install -D -m %o /dev/stdin "$f.lab"; mv "$f.lab" "$f"`,
		strings.ReplaceAll(f.Path, "'", `'\''`), f.mode())
	result, err := g.send(script, f.Content, patience)
	must(g.t, err)
	must(g.t, result.err(script))
}

// TeleportStarts returns every start and reload of the Teleport stand-in, over all boots.
func (g *Guest) TeleportStarts() []TeleportStart {
	g.t.Helper()
	var starts []TeleportStart
	for line := range strings.Lines(g.Run("f=/var/log/teleport-starts.jsonl; test ! -e $f || cat $f")) {
		var start TeleportStart
		must(g.t, json.Unmarshal([]byte(line), &start))
		starts = append(starts, start)
	}
	return starts
}

func (g *Guest) send(script, stdin string, timeout time.Duration) (Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var result Result
	address := "http://" + agentAddress + "/run?script=" + url.QueryEscape(script)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(stdin))
	if err == nil {
		err = exchange(agentClient, req, &result)
	}
	return result, err
}

func (r Result) err(script string) error {
	if r.ExitCode == 0 {
		return nil
	}
	return fmt.Errorf("in the guest: %s\nexit status %d\n%s%s", script, r.ExitCode, r.Stdout, r.Stderr)
}
