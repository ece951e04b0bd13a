// Teleport stands in for the real agent in the guest. It reads its config as strictly as the real
// one, connects to nothing, and appends a line to /var/log/teleport-starts.jsonl on each start.
//
// It handles signals as Teleport does: see serve. "teleport session" plays a user's session: it prints the
// ID of the process that serves it, and lasts until it is killed or that process exits.
package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"
)

// record mirrors lab.TeleportStart.
type record struct {
	Time        time.Time
	Reload      bool
	Token       string
	ProxyServer string
	Labels      map[string]string
	TrustsProxy bool
}

// inRoot lets a test outside a guest keep the stand-in's own files in a directory.
func inRoot(name string) string { return os.Getenv("TELEPORT_STANDIN_ROOT") + name }

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	usage := errors.New("usage: teleport start --config FILE [--pid-file FILE] | teleport configure --test FILE | teleport session")
	if len(args) == 0 {
		return usage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	switch args[0] {
	case "start":
		path := flags.String("config", "/etc/teleport.yaml", "config file")
		pidFile := flags.String("pid-file", "", "file to write the process ID to")
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		return serve(*path, *pidFile)
	case "session":
		return session()
	case "configure":
		path := flags.String("test", "", "config file to check")
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		if _, err := load(*path); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "OK", *path)
		return nil
	}
	return usage
}

func start(path string, reload bool) error {
	c, err := load(path)
	if err != nil {
		return err
	}
	if err := c.conflict(); err != nil {
		return err
	}
	token, err := c.token()
	if err != nil {
		return err
	}
	if token == "" {
		fmt.Fprintln(os.Stderr, "warning: the join token is empty")
	}
	log, err := os.OpenFile(inRoot("/var/log/teleport-starts.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(log).Encode(record{time.Now(), reload, token, c.Teleport.ProxyServer, c.SSH.Labels, trustsProxy()})
	return errors.Join(err, log.Close())
}

// trustsProxy judges the certificate that the lab left for it as a handshake with the proxy would. Go reads the
// system's roots once in a process, so the real agent does not see a CA that comes later either.
func trustsProxy() bool {
	data, _ := os.ReadFile(inRoot("/opt/lab/teleport-proxy.crt")) // most guests have none
	block, _ := pem.Decode(data)
	if block == nil {
		return false
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err == nil {
		_, err = certificate.Verify(x509.VerifyOptions{})
	}
	return err == nil
}
