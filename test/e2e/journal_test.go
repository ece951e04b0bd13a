//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

// entry is a journal entry of systemd's about a job, or of nodeagent's about a run.
type entry struct {
	Micros int64 `json:"__MONOTONIC_TIMESTAMP,string"`

	Message   string `json:"MESSAGE"`
	Unit      string `json:"UNIT"`
	JobResult string `json:"JOB_RESULT"`

	Command    string `json:"NODEAGENT_COMMAND"`
	Outcome    string `json:"NODEAGENT_OUTCOME"`
	User       string `json:"NODEAGENT_USER"`
	Version    string `json:"NODEAGENT_VERSION"`
	ConfigHash string `json:"NODEAGENT_CONFIG_HASH"`
	Changed    string `json:"NODEAGENT_CHANGED"`
	ErrorCode  string `json:"NODEAGENT_ERROR_CODE"`
}

// journal returns this boot's entries that have the fields given.
func (n node) journal(t testing.TB, matches string) []entry {
	t.Helper()
	var entries []entry
	for line := range strings.Lines(n.Run("journalctl --sync; journalctl -b --all -o json " + matches)) {
		var e entry
		must(t, json.Unmarshal([]byte(line), &e))
		entries = append(entries, e)
	}
	return entries
}

// starts are the beginnings and ends of this boot's start jobs, in order.
type starts []entry

func (n node) starts(t testing.TB) starts {
	t.Helper()
	// A job whose unit's condition fails is "done" too.
	return slices.DeleteFunc(n.journal(t, "_PID=1 JOB_TYPE=start"), func(e entry) bool { return strings.Contains(e.Message, "skipped") })
}

// count is how often the unit has started.
func (s starts) count(unit string) int {
	return len(slices.DeleteFunc(slices.Clone(s), func(e entry) bool { return e.Unit != unit || e.JobResult != "done" }))
}

// first returns when the unit's first job began and when it succeeded.
func (s starts) first(t testing.TB, unit string) (began, done time.Duration) {
	t.Helper()
	i := slices.IndexFunc(s, func(e entry) bool { return e.Unit == unit })
	j := slices.IndexFunc(s, func(e entry) bool { return e.Unit == unit && e.JobResult == "done" })
	if j < 0 {
		t.Fatalf("%s never started", unit)
	}
	return time.Duration(s[i].Micros) * time.Microsecond, time.Duration(s[j].Micros) * time.Microsecond
}

// inOrder fails unless each unit had started before the next began to.
func (s starts) inOrder(t testing.TB, units ...string) {
	t.Helper()
	for i, unit := range units[1:] {
		_, done := s.first(t, units[i])
		if began, _ := s.first(t, unit); began < done {
			t.Errorf("%s began at %v, but %s was up only at %v", unit, began, units[i], done)
		}
	}
}

func (n node) noOrderingCycle(t testing.TB) {
	t.Helper()
	// What systemd says while it plans the boot reaches the journal through the kernel's log.
	log := n.Run("journalctl -b -o cat SYSLOG_IDENTIFIER=systemd")
	contains(t, "systemd's log", log, "Queued start job for default target")
	lacks(t, "systemd's log", log, "ordering cycle")
}
