package main

import (
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// data is what one release says about itself.
type data struct {
	config
	gates map[string]gate
	// flags says of each flag whether a config field stands for it.
	flags map[string]bool
}

// config is the output of testdata/config.
type config struct {
	Fields map[string]string
	Pause  string
}

// gate is the output of testdata/gates.
type gate struct {
	Stage           string
	Default, Locked bool
	Needs           []string

	// patch is the first patch release that is known to have the gate, if an earlier one lacks it.
	patch int
}

var (
	flagLine = regexp.MustCompile(`(?m)^ {2}(?:-\w,| {3}) --([\w-]+)`)
	gateLine = regexp.MustCompile(`(\w+)=true\|false \(`)
)

// hiddenFlags are those that the oldest kubelet takes and no longer lists.
var hiddenFlags = map[string]bool{"azure-container-registry-config": false, "iptables-drop-bit": true, "iptables-masquerade-bit": true}

// read is given the flags of the release before, since a kubelet may hide a flag before it removes it.
func read(r release, earlierFlags map[string]bool) data {
	d := data{config: probe[config](r[0], "config"), gates: probe[map[string]gate](r[0], "gates")}
	kubelet := r[0].kubelet()
	help := string(output(asNobody(kubelet, "--help")))
	d.flags = readFlags(help)
	for name, hasField := range earlierFlags {
		if _, listed := d.flags[name]; !listed && takesFlag(kubelet, name) {
			d.flags[name] = hasField
		}
	}
	for i, v := range r[1:] {
		early := probe[map[string]gate](v, "gates")
		for name, g := range d.gates {
			if _, ok := early[name]; !ok && g.patch == 0 {
				g.patch = r[i].patch() // the one listed before v
				d.gates[name] = g
			}
		}
	}
	reconcile(d.gates, help)
	delete(d.gates, "AllAlpha")
	delete(d.gates, "AllBeta")
	return d
}

// asNobody never runs a kubelet as root. nobody may be unable to reach its path, so it is run through an open file.
func asNobody(kubelet string, args ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		return exec.Command(kubelet, args...)
	}
	cmd := exec.Command("timeout", "-s", "KILL", "60", "unshare", "-n", "-m", "-p", "-f", "--kill-child",
		"setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "--no-new-privs", "--pdeathsig", "KILL", "/proc/self/fd/0")
	cmd.Args = append(cmd.Args, args...)
	cmd.Stdin = must(os.Open(kubelet))
	return cmd
}

// takesFlag leaves out the flag's value, so the kubelet either misses that or goes on to print its version.
func takesFlag(kubelet, name string) bool {
	out, err := asNobody(kubelet, "--version", "--"+name).CombinedOutput()
	if strings.Contains(string(out), "unknown flag: --"+name) {
		return false
	}
	if err != nil && !strings.Contains(string(out), "flag needs an argument") {
		log.Fatalf("kubelet --%s: %v: %s", name, err, out)
	}
	return true
}

func readFlags(help string) map[string]bool {
	flags := map[string]bool{}
	found := flagLine.FindAllStringSubmatchIndex(help, -1)
	for i, at := range found {
		end := len(help)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		flags[help[at[2]:at[3]]] = strings.Contains(help[at[1]:end], "should be set via the config file")
	}
	if _, ok := flags["config"]; !ok || !slices.Contains(slices.Collect(maps.Values(flags)), true) {
		log.Fatal("kubelet --help has changed its form")
	}
	return flags
}

// reconcile holds the gates against the kubelet's help, which lists the alpha and beta ones. testdata/gates asks the
// same packages in every release, and a kubelet may link more or fewer of them.
func reconcile(gates map[string]gate, help string) {
	listed := gateLine.FindAllStringSubmatch(help, -1)
	if listed == nil {
		log.Fatal("kubelet --help lists no gates")
	}
	for _, m := range listed {
		if _, ok := gates[m[1]]; !ok {
			log.Fatalf("kubelet --help has the gate %s, and testdata/gates does not find it", m[1])
		}
	}
	maps.DeleteFunc(gates, func(name string, g gate) bool {
		isListed := slices.ContainsFunc(listed, func(m []string) bool { return m[1] == name })
		// A packaged kubelet may be older than a gate that came with a patch release.
		return !isListed && (g.Stage == "ALPHA" || g.Stage == "BETA") && g.patch == 0
	})
}
