//go:build conformance

package system_test

import (
	"path"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func TestChronyReadsTheServers(t *testing.T) {
	const clock = "refclock PHC /dev/ptp_hyperv poll 3 dpoll -2 offset 0 stratum 2"
	dir := t.TempDir()
	treetest.Write(t, dir, paths.VendorUnitDir+"/chronyd.service", 0o644, "")
	treetest.Write(t, dir, "/chrony.conf", 0o644, "confdir "+dir+path.Dir(paths.ChronyDropIn)+"\n"+clock+"\n")
	apply(t, dir, "time: {servers: [ntp.invalid, 'fd00::1']}\n")

	// With -p, chronyd checks and prints its config, and exits.
	got := output(t, unpacked(t, "usr/sbin/chronyd", "-p", "-f", dir+"/chrony.conf"))
	if want := "server ntp.invalid iburst prefer trust\nserver fd00::1 iburst prefer trust\n" + clock; got != want {
		t.Errorf("got\n%s", got)
	}
}
