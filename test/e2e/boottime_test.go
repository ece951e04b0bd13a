//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

var rounds = flag.Int("rounds", 5, "how often BenchmarkBoot boots each way")

// criticalUnits are those whose start can lie between power-on and the kubelet, in their order.
var criticalUnits = []string{
	"basic.target", "nodeagent-fetch.service", "teleport-init.service", desired.Nodeagent, desired.Auditd,
	desired.Containerd, desired.Kubelet, "kubeadm.service",
}

// way is one way to configure the guest, and what its boots took.
type way struct {
	name          string
	machine       lab.Machine
	first, reboot []timedBoot
}

type timedBoot struct {
	took   time.Duration
	starts starts
}

// BenchmarkBoot times the same worker's first boot and reboot, with and without nodeagent.
// docs/performance.md has the method. It ignores b.N: each round boots twelve times, for minutes.
func BenchmarkBoot(b *testing.B) {
	b.Run("plain", func(b *testing.B) { compareBoots(b, nil) })
	b.Run("disks-auditd", func(b *testing.B) {
		const disks = "disks: {data: [" + kubeletDisk + ", {lun: 1, label: containerd_disk, mountPoint: /var/lib/containerd}]}\n"
		compareBoots(b, []lab.Disk{{LUN: 0, Label: "kubelet_disk"}, {LUN: 1, Label: "containerd_disk"}}, disks, withAudit)
	})
}

func compareBoots(b *testing.B, formatted []lab.Disk, layers ...string) {
	l := lab.New(b, newest)
	layers = append(layers, asWorker)
	var blank []lab.Disk
	for _, d := range formatted {
		blank = append(blank, lab.Disk{LUN: d.LUN})
	}
	newWay := func(name, manifests string, disks []lab.Disk) *way {
		return &way{name: name, machine: lab.Machine{Parallel: true, Files: imageBuilderFiles, Disks: disks, Ignition: []string{l.BootstrapData(manifests)}}}
	}
	release := l.Files.Add("nodeagent.gz", []byte(onHost(b, "gzip", "-9", "--stdout", binaryPath(thisVersion))))
	floor := newAgentless(b, l, layers)
	chart := floor
	chart.Chart = true
	ways := []*way{
		newWay("floor", floor.manifests(b), formatted),
		newWay("chart", chart.manifests(b), formatted),
		newWay("nodeagent", inject(b, l, "worker.yaml", layers, "--binary-url", release.URL, "--binary-sha512", release.SHA512), blank),
	}
	// The API server's own start must not share the cores with a timed boot.
	lab.Eventually(b, time.Minute, "the API server", func() error { return l.Cluster.Do("GET", "/readyz", "", nil) })

	for round := range *rounds {
		for i := range ways {
			w := ways[(round+i)%len(ways)]
			for !w.measure(b, l) {
				fmt.Printf("round %d, %s: repeated, because QEMU crashed the guest's kernel\n", round+1, w.name)
			}
			fmt.Printf("round %d, %s: first boot %.1f s, reboot %.1f s\n", round+1, w.name, w.first[round].took.Seconds(), w.reboot[round].took.Seconds())
		}
	}
	printBoots(b, "Power-on to a registered Node", ways, func(w *way) []timedBoot { return w.first })
	printBoots(b, "Power-on to a healthy kubelet, on a reboot", ways, func(w *way) []timedBoot { return w.reboot })
}

// measure adds one first boot and one reboot, or neither.
func (w *way) measure(b *testing.B, l *lab.Lab) bool {
	registered := func() error {
		_, err := l.Cluster.Node()
		return err
	}
	n := node{l, l.PowerOn(w.machine)}
	defer func() {
		n.PowerCut()
		if registered() == nil {
			l.Cluster.DeleteNode()
		}
	}()
	first, ok := n.timeBoot(b, w, registered)
	if !ok {
		return false
	}
	n.Shutdown()
	n.Guest.PowerOn()
	reboot, ok := n.timeBoot(b, w, l.Cluster.KubeletHealth)
	if ok {
		w.first = append(w.first, first)
		w.reboot = append(w.reboot, reboot)
	}
	return ok
}

// timeBoot asks only the API server until the boot has arrived, so that measuring costs the guest nothing.
// It then checks that this way has done the same work as the others.
func (n node) timeBoot(b *testing.B, w *way, arrived func() error) (timedBoot, bool) {
	for err := arrived(); err != nil; err = arrived() {
		if strings.Contains(n.Console(), "Oops: int3") { // see lab.Machine.Parallel
			return timedBoot{}, false
		}
		if n.Uptime() > 3*time.Minute {
			b.Fatalf("%s: %v", w.name, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	took := n.Uptime()

	empty(b, w.name+": failed units", n.WaitBooted())
	object, err := n.Cluster.Node()
	must(b, err)
	equal(b, w.name+": the Node's settings", []string{object.Metadata.Labels["team"], object.Status.Capacity.Pods}, []string{"payments", "50"})
	script := "test $(sysctl -n kernel.kptr_restrict) = 2; systemctl is-active teleport"
	if len(w.machine.Disks) > 0 {
		script += "; mountpoint /var/lib/kubelet; mountpoint /var/lib/containerd; systemctl is-active auditd; auditctl -l | grep execve"
	}
	n.Run(script)
	return timedBoot{took, n.starts(b)}, true
}

// printBoots prints medians: the whole time with its range, and when each unit's first start began and ended.
func printBoots(b *testing.B, title string, ways []*way, boots func(*way) []timedBoot) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	row := func(name string, cell func(boots []timedBoot) string) {
		cells := []string{name}
		for _, w := range ways {
			cells = append(cells, cell(boots(w)))
		}
		_, err := fmt.Fprintln(table, strings.Join(cells, "\t"))
		must(b, err)
	}
	took := func(boot timedBoot) float64 { return boot.took.Seconds() }
	_, floor, _ := spread(boots(ways[0]), took)

	_, err := fmt.Fprintf(table, "\n%s\t%s\t%s\t%s\n", title, ways[0].name, ways[1].name, ways[2].name)
	must(b, err)
	row("median (range)", func(boots []timedBoot) string {
		least, median, most := spread(boots, took)
		return fmt.Sprintf("%.1f s (%.1f to %.1f)", median, least, most)
	})
	row("times the floor", func(boots []timedBoot) string {
		_, median, _ := spread(boots, took)
		return fmt.Sprintf("%.2f", median/floor)
	})
	for _, unit := range []string{desired.Containerd, desired.Kubelet} {
		row("starts of "+unit, func(boots []timedBoot) string {
			least, _, most := spread(boots, func(boot timedBoot) float64 { return float64(boot.starts.count(unit)) })
			return fmt.Sprintf("%.0f to %.0f", least, most)
		})
	}
	for _, unit := range criticalUnits {
		row(unit+", by the kernel's clock", func(boots []timedBoot) string {
			if slices.ContainsFunc(boots, func(boot timedBoot) bool { return boot.starts.count(unit) == 0 }) {
				return ""
			}
			_, began, _ := spread(boots, func(boot timedBoot) float64 {
				began, _ := boot.starts.first(b, unit)
				return began.Seconds()
			})
			_, done, _ := spread(boots, func(boot timedBoot) float64 {
				_, done := boot.starts.first(b, unit)
				return done.Seconds()
			})
			return fmt.Sprintf("%.1f to %.1f s", began, done)
		})
	}
	must(b, table.Flush())
}

func spread(boots []timedBoot, value func(timedBoot) float64) (least, median, most float64) {
	var values []float64
	for _, boot := range boots {
		values = append(values, value(boot))
	}
	slices.Sort(values)
	n := len(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}
