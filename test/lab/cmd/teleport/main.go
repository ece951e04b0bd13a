// Teleport stands in for the real agent in the guest. It reads its config as strictly as the real
// one, connects to nothing, and appends a line to /var/log/teleport-starts.jsonl on each start.
//
// It handles signals as Teleport does: see serve. "teleport session" plays a user's session: it prints the
// ID of the process that serves it, and lasts until it is killed or that process exits.
package main

import (
	"encoding/json"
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
	err = json.NewEncoder(log).Encode(record{time.Now(), reload, token, c.Teleport.ProxyServer, c.SSH.Labels})
	return errors.Join(err, log.Close())
}
