//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

// TestFirstReleasesRender boots what the first release's `render capi` printed, with today's binary.
func TestFirstReleasesRender(t *testing.T) {
	l := lab.New(t, newest)
	binary := download(l)
	manifests := strings.NewReplacer(
		"http://files.lab.test/nodeagent", binary.URL,
		strings.Repeat("0", 128), binary.SHA512,
	).Replace(testdata(t, "release1.yaml")) + secretManifest(l)
	n := node{l, l.Boot(lab.Machine{
		Files:    imageBuilderFiles,
		Disks:    []lab.Disk{{LUN: 0}},
		Ignition: []string{l.BootstrapData(manifests)},
	})}
	n.WaitJoined()
	object := n.waitReady()

	n.Step(t, "no unit failed", func(t *testing.T) {
		n.bootedCleanly(t)
		equal(t, "the version that booted", n.record(t, "boot").Version, thisVersion)
	})
	n.Step(t, "the Node is as planned", func(t *testing.T) { n.matchesPlan(t, object) })
	n.Step(t, "a pod runs from the mirror", func(t *testing.T) { n.pulls(t, "first") })
	n.Step(t, "Teleport takes a new token", func(t *testing.T) {
		reloadsThroughHook(t, n)
		testTeleportToken(t, n)
	})
	n.Step(t, "verify finds nothing", func(t *testing.T) { testVerifyHealthy(t, n) })
}
