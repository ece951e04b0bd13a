// Command bench measures nodeagent beside other ways to write the same files, and prints a table of ratios.
// It needs root, to keep cloud-init and Ignition in namespaces of their own.
//
// Usage: bench NODEAGENT CONFIG
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// bench holds one run's scratch directory and programs.
type bench struct{ dir, nodeagent, config string }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: bench NODEAGENT CONFIG")
	}
	// Not in /tmp, which may be memory, where a sync costs nothing.
	b := bench{must(os.MkdirTemp("/var/tmp", "nodeagent-bench-")), must(filepath.Abs(os.Args[1])), must(filepath.Abs(os.Args[2]))}
	defer func() { check(os.RemoveAll(b.dir)) }()
	for _, name := range []string{"empty", "floor"} {
		output(exec.Command("go", "build", "-ldflags", "-s -w", "-o", b.path(name), "./test/bench/"+name))
	}
	fmt.Println("| Measure | Result | Target | Holds |\n|---|---|---|---|")
	b.firstApply()
	b.nothingToChange()
	b.size()
	b.scaling()
	b.validate()
	b.inject()
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }
func (b bench) root() string            { return b.path("root") }

func (b bench) apply(configs ...string) []string {
	args := []string{b.nodeagent, "apply", "--root", b.root(), "-c", b.config}
	for _, c := range configs {
		args = append(args, "-c", c)
	}
	return args
}

// freshRoot leaves only the secrets, and nothing unsynced for the next run to pay for.
func (b bench) freshRoot() {
	check(os.RemoveAll(b.root()))
	secrets := b.root() + "/etc/nodeagent/secrets"
	check(os.MkdirAll(secrets, 0o755))
	for _, name := range []string{"mirror-password", "teleport-token"} {
		check(os.WriteFile(secrets+"/"+name, []byte("example\n"), 0o600))
	}
	output(exec.Command("sync", "-f", b.dir))
}

func row(measure, result, target string, holds bool) {
	verdict := map[bool]string{true: "yes", false: "**no**"}[holds]
	if target == "" {
		verdict = ""
	}
	fmt.Printf("| %s | %s | %s | %s |\n", measure, result, target, verdict)
}

func ms(d time.Duration) string        { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func (b bench) firstApply() {
	b.freshRoot()
	output(command(b.apply()))
	files := readFiles(b.root())
	peers := b.peers(files)
	for _, p := range peers {
		b.freshRoot()
		output(command(p.args))
		if !p.wrote(readFiles(b.root()), files) {
			log.Fatalf("%s does not write the same files as nodeagent", p.name)
		}
	}
	subjects := []subject{{args: b.apply(), runs: 60}}
	for _, p := range peers {
		subjects = append(subjects, p.subject)
	}
	times := race(b.freshRoot, subjects...)
	row("First `apply`", ms(times[0]), "", true)
	for i, p := range peers {
		r := ratio(times[i+1], times[0])
		switch result := fmt.Sprintf("%s; nodeagent is %.1f× as fast", ms(times[i+1]), r); p.name {
		case floorName:
			row(p.name, fmt.Sprintf("%s; nodeagent takes %.2f× as long", ms(times[i+1]), 1/r), "at most 2×", 1/r <= 2)
		case parallelFloorName:
			row(p.name, fmt.Sprintf("%s; nodeagent takes %.2f× as long", ms(times[i+1]), 1/r), "", true)
		default:
			row(p.name, result, "faster", r > 1)
		}
	}
	b.freshRoot()
	mb := b.peakMB(b.apply())
	row("Peak memory of a first `apply`", fmt.Sprintf("%.1f MB", mb), "25 MB", mb <= 25)
}

func (b bench) nothingToChange() {
	times := race(nil, subject{args: b.apply(), runs: 300}, subject{args: []string{b.path("empty")}, runs: 300})
	r := ratio(times[0], times[1])
	row("`apply` with nothing to change", fmt.Sprintf("%s; %.2f× an empty Go program (%s)", ms(times[0]), r, ms(times[1])), "at most 8×", r <= 8)
}

func (b bench) size() {
	plain := float64(must(os.Stat(b.nodeagent)).Size()) / 1e6
	packed := float64(len(output(exec.Command("gzip", "-9", "-c", b.nodeagent)))) / 1e6
	row("Stripped binary", fmt.Sprintf("%.2f MB", plain), "20 MB", plain <= 20)
	row("The same after `gzip -9`", fmt.Sprintf("%.2f MB", packed), "7 MB", packed <= 7)
}

// scaling grows the three lists that have no natural bound.
func (b bench) scaling() {
	const base = 20
	var times []time.Duration
	var memory []float64
	for _, n := range []int{base, 10 * base, 100 * base} {
		var registries, rules, sysctls strings.Builder
		for i := range n {
			fmt.Fprintf(&registries, "    r%d.example:\n      mirrors: [{endpoint: m%[1]d.example, credentials: {username: u, password: p%[1]d}}]\n", i)
			fmt.Fprintf(&rules, "    - -w /etc/file%d -p wa -k k%[1]d\n", i)
			fmt.Fprintf(&sysctls, "    net.ipv4.conf.eth%d.forwarding: 1\n", i)
		}
		layer := b.path("layer.yaml")
		check(os.WriteFile(layer, fmt.Appendf(nil, "containerd:\n  registries:\n%sauditd:\n  rules:\n%shardening:\n  sysctls:\n%s", &registries, &rules, &sysctls), 0o600))
		times = append(times, race(b.freshRoot, subject{args: b.apply(layer), runs: 7})[0])
		b.freshRoot()
		memory = append(memory, b.peakMB(b.apply(layer)))
	}
	row(fmt.Sprintf("%d registries, rules and sysctls", base), fmt.Sprintf("%s, %.1f MB", ms(times[0]), memory[0]), "", true)
	for i, factor := range []float64{10, 100} {
		t, m := ratio(times[i+1], times[0]), memory[i+1]/memory[0]
		row(fmt.Sprintf("%.0f× as many", factor), fmt.Sprintf("%.1f× the time, %.1f× the memory", t, m), fmt.Sprintf("at most %.0f×", factor), t <= factor && m <= factor)
	}
}

func (b bench) validate() {
	const files = 1000
	args := []string{b.nodeagent, "validate"}
	for i := range files {
		name := b.path(fmt.Sprintf("pool%d.yaml", i))
		content := strings.ReplaceAll(string(must(os.ReadFile(b.config))), "payments", fmt.Sprint("pool", i))
		check(os.WriteFile(name, []byte(content), 0o600))
		args = append(args, name)
	}
	times := race(nil, subject{args: args, runs: 10}, subject{args: args[:3], runs: 100}, subject{args: []string{b.path("empty")}, runs: 100})
	each := (times[0] - times[1]) / (files - 1)
	row("`validate` on 1,000 files", fmt.Sprintf("%s; each further file %.2f× an empty Go program", ms(times[0]), ratio(each, times[2])), "below 1×", each < times[2])
}
