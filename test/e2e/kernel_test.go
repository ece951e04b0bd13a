//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/hardening"
	"github.com/nodeagent/nodeagent/test/lab"
)

// TestKernelAgrees has auditctl, mount and the kernel judge what validate judges. The guest joins no cluster.
func TestKernelAgrees(t *testing.T) {
	l := lab.New(t, lab.Options{})
	g := l.Boot(lab.Machine{Stock: true, Disks: []lab.Disk{formattedDisk(t, 0, "ext4"), formattedDisk(t, 1, "xfs")}})
	g.WaitBooted()
	t.Log(g.Run("uname -r; auditctl -v; mount --version"))

	l.Step(t, "audit rules", func(t *testing.T) {
		g.Run("auditctl -e 0") // the rules are to be loaded, not to record anything
		auditJudge().compare(t, g)
	})
	l.Step(t, "ext4 options", func(t *testing.T) {
		g.WaitFor("test -e /dev/disk/azure/scsi1/lun0")
		mountJudge(0, "ext4").compare(t, g)
	})
	l.Step(t, "xfs options", func(t *testing.T) {
		g.WaitFor("test -e /dev/disk/azure/scsi1/lun1")
		mountJudge(1, "xfs").compare(t, g)
	})
	l.Step(t, "sysctls", func(t *testing.T) { sysctlJudge().compare(t, g) })
}

// judge is a program in the guest, and the part of validate that speaks for it.
type judge struct {
	inputs []string
	// command is a script that succeeds if the program takes $input.
	command  string
	validate func(input string) diag.Problems
	// caveat is a part of the warning by which validate says that not every node takes an input.
	caveat string
	// reasons say why validate alone refuses an input, by a part of its error.
	reasons map[string]string
}

// compare logs the counts and each disagreement, and fails on one that has no stated reason.
func (j judge) compare(t *testing.T, g *lab.Guest) {
	counts := map[string]int{}
	for inputs := range slices.Chunk(j.inputs, 50) {
		for i, answer := range j.ask(t, g, inputs) {
			outcome, explained := j.outcome(j.validate(inputs[i]), answer == "yes")
			counts[outcome]++
			if !explained {
				t.Fail()
			}
			if !strings.HasPrefix(outcome, "both") {
				t.Logf("%s\n\tinput: %s\n\tvalidate: %v\n\tguest: %s", outcome, inputs[i], j.validate(inputs[i]), answer)
			}
		}
	}
	report := fmt.Sprintf("%5d  in all", len(j.inputs))
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		report += fmt.Sprintf("\n%5d  %s", counts[outcome], outcome)
	}
	t.Log("\n" + report)
	if counts["both accept"] == 0 || counts["both refuse"] == 0 {
		t.Error("the guest gives every input the same answer")
	}
}

// ask returns "yes" for each input that the program takes, and otherwise "no" with the program's words.
func (j judge) ask(t *testing.T, g *lab.Guest, inputs []string) []string {
	g.Put(lab.File{Path: "/run/inputs", Content: strings.Join(inputs, "\n") + "\n"})
	answers := strings.Split(g.Run(`set +e -f
		try() { `+j.command+`; }
		while IFS= read -r input; do
			if words=$(try 2>&1 >/dev/null </dev/null); then echo yes; else echo no: $words; fi
		done </run/inputs`), "\n")
	if len(answers) != len(inputs) {
		t.Fatalf("%d inputs got the answers %q", len(inputs), answers)
	}
	return answers
}

func (j judge) outcome(problems diag.Problems, guestAccepts bool) (outcome string, explained bool) {
	errs := problems.Errors()
	switch {
	case len(errs) == 0 && guestAccepts:
		return "both accept", true
	case len(errs) > 0 && !guestAccepts:
		return "both refuse", true
	case len(errs) == 0 && j.caveat != "" && strings.Contains(fmt.Sprint(problems), j.caveat):
		return "the guest refuses, as validate warns", true
	case len(errs) == 0:
		return "FAULT: only the guest refuses", false
	}
	for _, part := range slices.Sorted(maps.Keys(j.reasons)) {
		if strings.Contains(errs[0].Message, part) {
			return "only validate refuses: " + j.reasons[part], true
		}
	}
	return "FAULT: only validate refuses, for no stated reason", false
}

// sysctlJudge tries both sides of each bound that validate knows, and the spellings of a number.
func sysctlJudge() judge {
	var inputs []string
	// A value that the kernel keeps until a reboot comes last.
	for _, line := range []string{
		"fs.protected_fifos fs.protected_regular fs.suid_dumpable kernel.kptr_restrict net.ipv4.tcp_tw_reuse: -1 0 2 3",
		"fs.protected_hardlinks fs.protected_symlinks kernel.dmesg_restrict: -1 0 1 2",
		"kernel.pid_max: 300 301 4194304 4194305",
		"kernel.unprivileged_bpf_disabled: -1 0 2 3 1",
		"kernel.yama.ptrace_scope: -1 0 4 3",
		"net.ipv4.ip_default_ttl: 0 1 255 256",
		"net.ipv4.tcp_syn_retries: 0 1 127 128",
		"vm.dirty_background_ratio vm.dirty_ratio: -1 0 100 101",
		"vm.swappiness: -1 0 200 201 0310 0311 high",
		"vm.vfs_cache_pressure: 10 010 09 0x10 0b1 0o7 +1 1_0 1.5 1e3 16M 10% yes",
	} {
		keys, values, _ := strings.Cut(line, ":")
		for key := range strings.FieldsSeq(keys) {
			for value := range strings.FieldsSeq(values) {
				inputs = append(inputs, key+"="+value)
			}
		}
	}
	return judge{
		inputs: inputs,
		command: `key=${input%%=*}; file=/proc/sys/${key//.//}; read -r before <"$file"
			echo "${input#*=}" >"$file" || return; echo "$before" >"$file"; true`,
		validate: func(input string) diag.Problems {
			key, value, _ := strings.Cut(input, "=")
			return featuretest.Render(hardening.Config{Sysctls: map[string]string{key: value}}.Render, feature.Input{}).Problems
		},
	}
}
