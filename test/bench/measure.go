package main

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// subject is a command to be timed.
type subject struct {
	args []string
	runs int
	// overhead is a command whose time is taken off, such as that of entering a namespace.
	overhead []string
}

func command(args []string) *exec.Cmd { return exec.Command(args[0], args[1:]...) }

func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return out
}

func timed(args []string) time.Duration {
	if args == nil {
		return 0
	}
	began := time.Now()
	if err := command(args).Run(); err != nil {
		log.Fatalf("%v: %v", args, err)
	}
	return time.Since(began)
}

// race returns each subject's median wall time. They take turns, so that a change in the machine's load
// falls on all alike. prepare, if there is one, runs untimed before each run.
func race(prepare func(), subjects ...subject) []time.Duration {
	samples := make([][]time.Duration, len(subjects))
	rounds := slices.MaxFunc(subjects, func(a, b subject) int { return a.runs - b.runs }).runs
	for round := range rounds {
		for i, s := range subjects {
			if round%(rounds/s.runs) != 0 {
				continue
			}
			if prepare != nil {
				prepare()
			}
			samples[i] = append(samples[i], timed(s.args)-timed(s.overhead))
		}
	}
	var medians []time.Duration
	for _, s := range samples {
		slices.Sort(s)
		medians = append(medians, s[len(s)/2])
	}
	return medians
}

// peakMB asks GNU time, because a child of this process would inherit its peak.
func (b bench) peakMB(args []string) float64 {
	output(command(append([]string{"/usr/bin/time", "-f", "%M", "-o", b.path("rss")}, args...)))
	return must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(b.path("rss"))))), 64)) * 1024 / 1e6
}
