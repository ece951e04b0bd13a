package command

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestRun(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://user:secret@proxy.invalid")
	tests := []struct{ name, script, stdout, err string }{
		{"output", "echo out; echo noise >&2", "out\n", ""},
		{"no inherited environment", "echo $LC_ALL$HTTPS_PROXY", "C\n", ""},
		{"failure", "echo part; printf 'one\\ntwo\\n' >&2; exit 3", "part\n", "sh exited with status 3: one two"},
		{"killed", "kill -9 $$", "", "sh: signal: killed"},
		{"long diagnostics", "printf %09000d 0 >&2; exit 1", "", "sh exited with status 1: " + strings.Repeat("0", maxStderr)},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			out, err := Run(t.Context(), time.Minute, "sh", "-c", tt.script)
			var message string
			if err != nil {
				message = err.Error()
			}
			if string(out) != tt.stdout || message != tt.err {
				t.Errorf("got %q, %q; want %q, %q", out, message, tt.stdout, tt.err)
			}
		})
	}
}

func TestDeadlineEndsAProgramAndItsChildren(t *testing.T) {
	_, err := Run(t.Context(), 50*time.Millisecond, "sh", "-c", "sleep 3600 & wait")
	if err == nil || err.Error() != "sh: no result after 50ms" {
		t.Errorf("got %v", err)
	}
}

func TestCancellationIsTheCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, time.Minute, "true"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMissingProgram(t *testing.T) {
	if _, err := Run(t.Context(), time.Minute, "no-such-program"); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}
