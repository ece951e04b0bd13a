package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// inject repeats the example cluster, in which every second document gets nodeagent.
func (b bench) inject() {
	const example = "examples/inject/"
	cluster := string(must(os.ReadFile(example + "cluster.yaml")))
	measure := func(documents int) (time.Duration, float64) {
		var manifests strings.Builder
		for i := 0; i*strings.Count(cluster, "\nkind:") < documents; i++ {
			manifests.WriteString("---\n" + strings.ReplaceAll(cluster, "shop", fmt.Sprint("shop", i)))
		}
		file := b.path("manifests.yaml")
		check(os.WriteFile(file, []byte(manifests.String()), 0o600))
		args := []string{b.nodeagent, "inject", "-c", example + "fleet.yaml", "--secret-name", "node", "--replace", "--hash-names", file}
		return race(nil, subject{args: args, runs: 5})[0], b.peakMB(args)
	}
	time1, memory1 := measure(1000)
	row("`inject` on 1,000 documents", fmt.Sprintf("%s, %.0f MB", ms(time1), memory1), "below 1 s", time1 < time.Second)
	time10, memory10 := measure(10000)
	row("10× as many", fmt.Sprintf("%.1f× the time, %.1f× the memory", ratio(time10, time1), memory10/memory1), "", true)
}
