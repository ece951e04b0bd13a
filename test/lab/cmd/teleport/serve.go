package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	sessionSocket = "/run/teleport-sessions.sock"
	// filesVar tells a successor that it has inherited the listener and the pipe to its parent.
	filesVar         = "TELEPORT_OS_FILES"
	successorTimeout = 2 * time.Minute
)

// serve follows WaitForSignals and forkChild in Teleport's lib/service/signals.go, and the end of NewTeleport
// in lib/service/service.go. Signals are handled one at a time. SIGHUP starts a successor, which inherits the
// listener, reads the config, takes over the PID file and reports back. The old process then waits for its
// sessions, and handles no further signal.
func serve(configFile, pidFile string) error {
	signals := make(chan os.Signal, 1024)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	isSuccessor := os.Getenv(filesVar) != ""
	if err := start(configFile, isSuccessor); err != nil {
		return err
	}
	listener, err := listen(isSuccessor)
	if err != nil {
		return err
	}
	if err := writePIDFile(pidFile); err != nil {
		return err
	}
	if isSuccessor {
		parent := os.NewFile(4, "parent")
		_, err := parent.WriteString("started")
		if err := errors.Join(err, parent.Close()); err != nil {
			return err
		}
	}
	var sessions sync.WaitGroup
	sessions.Go(func() { accept(listener, &sessions) })
	for {
		received := <-signals
		if received == syscall.SIGINT || received == syscall.SIGTERM {
			return nil
		}
		if received != syscall.SIGQUIT {
			if err := startSuccessor(listener); err != nil {
				fmt.Fprintln(os.Stderr, "warning: failed to fork:", err)
				continue
			}
		}
		if received != syscall.SIGUSR2 {
			err := listener.Close()
			sessions.Wait()
			return err
		}
	}
}

func listen(inherited bool) (*net.UnixListener, error) {
	if inherited {
		file := os.NewFile(3, "listener")
		listener, err := net.FileListener(file)
		if err != nil {
			return nil, err
		}
		return listener.(*net.UnixListener), file.Close()
	}
	_ = os.Remove(inRoot(sessionSocket)) // an earlier run's, if any
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: inRoot(sessionSocket)})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// writePIDFile replaces the file atomically, and holds a lock on it until the process ends.
func writePIDFile(name string) error {
	if name == "" {
		return nil
	}
	fd, err := syscall.Open(name+".new", syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC|syscall.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	_, err = syscall.Write(fd, fmt.Appendln(nil, os.Getpid()))
	return errors.Join(err, syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB), os.Rename(name+".new", name))
}

func startSuccessor(listener *net.UnixListener) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	ready, report, err := os.Pipe()
	if err != nil {
		return err
	}
	// The writing end stays open here too, so a successor that dies is noticed only by the timeout.
	defer func() { _ = errors.Join(ready.Close(), report.Close()) }()
	successor := exec.Command(os.Args[0], os.Args[1:]...)
	successor.Env = append(os.Environ(), filesVar+"=3,4")
	successor.Stdout, successor.Stderr, successor.ExtraFiles = os.Stdout, os.Stderr, []*os.File{socket, report}
	if err := successor.Start(); err != nil {
		return err
	}
	go func() { _ = successor.Wait() }()
	if err := ready.SetReadDeadline(time.Now().Add(successorTimeout)); err != nil {
		return err
	}
	_, err = ready.Read(make([]byte, 1024))
	return err
}

func accept(listener net.Listener, sessions *sync.WaitGroup) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		sessions.Go(func() {
			_, _ = fmt.Fprintln(conn, os.Getpid())
			_, _ = io.Copy(io.Discard, conn) // until the user leaves
			_ = conn.Close()
		})
	}
}

func session() error {
	conn, err := net.Dial("unix", inRoot(sessionSocket))
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return errors.Join(err, errors.New("the session was dropped"))
}
