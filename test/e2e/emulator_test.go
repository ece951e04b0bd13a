//go:build e2e

package e2e

import (
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

// TestEmulator has the kernel patch its scheduler on one CPU while the other runs it. A boot patches the
// kernel too, so an emulator that fails here, as with lab.Machine.Parallel, crashes other tests now and then.
func TestEmulator(t *testing.T) {
	l := lab.New(t, newest)
	g := l.Boot(lab.Machine{Stock: true})
	g.WaitBooted()
	g.Run("systemd-run -p CPUAffinity=1 sh -c 'yes | dd bs=1 | dd bs=1 of=/dev/null'")
	for range 20 {
		g.Run(`taskset -c 0 bash -c 'for i in {1..100}; do echo $((i % 2)) >/proc/sys/kernel/sched_schedstats; done'`)
	}
	lacks(t, "the console", g.Console(), "Oops")
}
