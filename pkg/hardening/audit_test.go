package hardening

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// dropDenials is the rule of Flatcar's 80-selinux.rules.
const dropDenials = "-a exclude,never -F msgtype>=1400 -F msgtype<=1499"

func renderAudit(a Audit, files pairs) featuretest.Result {
	return featuretest.Render(a.Render, feature.Input{Facts: featuretest.Machine(a.Needs(), files)})
}

// rulesIn returns the lines that augenrules keeps.
func rulesIn(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func TestAuditOff(t *testing.T) {
	got := renderAudit(Audit{}, nil)
	got.Expect(t)
	if diff := cmp.Diff(desired.State{Units: []desired.Unit{{Name: "auditd.service", Masked: true}}}, got.State); diff != "" {
		t.Error(diff)
	}
}

func TestAuditOn(t *testing.T) {
	const own = "-w /etc/kubernetes -p wa -k kubernetes"
	got := renderAudit(Audit{Enabled: true, Rules: []string{own + "\n", "-w /etc/containerd  -p wa -k containerd"}, MaxLogFiles: 3},
		pairs{stockFile: "-a exclude,always -F msgtype>0\n", stockSELinuxFile: dropDenials})
	got.Expect(t)
	if want := []desired.Unit{{Name: "auditd.service", WantedBy: "multi-user.target", Running: true}}; !reflect.DeepEqual(got.Units, want) {
		t.Errorf("units: %+v", got.Units)
	}
	for _, name := range []string{preambleFile, rulesFile, stockSELinuxFile, stockFile} {
		if f := got.File(name); !slices.Equal(f.Effects, []desired.Effect{{Action: desired.LoadAuditRules}}) || f.Content[0] != '\n' {
			t.Errorf("%s: %+v", name, f)
		}
	}
	if rules := rulesIn(got.Text(stockSELinuxFile) + got.Text(stockFile)); len(rules) > 0 {
		t.Errorf("the stock files still have %q", rules)
	}
	if rules := rulesIn(got.Text(preambleFile)); !slices.Equal(rules, []string{"-D", "-i", "-b 8192"}) {
		t.Errorf("preamble: %q", rules)
	}

	rules := rulesIn(got.Text(rulesFile))
	if rules[0] != own || len(slices.Compact(slices.Sorted(slices.Values(rules)))) != len(rules) {
		t.Errorf("the user's rule is not first, or a rule is repeated: %q", rules)
	}
	for _, want := range []string{
		"-a always,exit -F arch=b64 -S execve,execveat -k auditing", "-a always,exit -F arch=b32 -S execve,execveat -k auditing",
		"-w /opt/bin/containerd -p wa -k containerd", "-w /var/lib/kubelet/config.yaml -p wa -k kubelet",
	} {
		if !slices.Contains(rules, want) {
			t.Errorf("%q is missing", want)
		}
	}
	for _, rule := range rules {
		parsed, parseErr := auditrule.Parse(rule)
		if needs, err := parsed.Loadable(); parseErr != nil || err != nil || needs != "" {
			t.Errorf("%q: %v, %v, %s", rule, parseErr, err, needs)
		}
	}

	conf := got.File(paths.AuditdConfig)
	if !strings.Contains(string(conf.Content), "max_log_file = 50\nnum_logs = 3\nmax_log_file_action = ROTATE\n") ||
		!slices.Equal(conf.Effects, []desired.Effect{{Action: desired.Hangup, Unit: "auditd.service"}}) {
		t.Errorf("auditd.conf: %s%+v", conf.Content, conf.Effects)
	}
}

func TestBuiltInRulesCanBeSwitchedOff(t *testing.T) {
	got := renderAudit(Audit{Enabled: true, Execve: new(false), Watches: new(false)}, nil)
	if rules := rulesIn(got.Text(rulesFile)); len(rules) > 0 {
		t.Errorf("got %q", rules)
	}
}

func TestWatchOnMissingPathIsNamedAndKept(t *testing.T) {
	a := Audit{Enabled: true, Rules: []string{"-w /srv/there/new", "-w /srv/gone/file"}}
	got := renderAudit(a, pairs{"/srv/there/other": ""})
	got.Expect(t, `warning: rules[1]: the kernel rejects "-w /srv/gone/file" while /srv/gone does not exist`)
	if rules := rulesIn(got.Text(rulesFile)); !slices.Equal(rules[:2], a.Rules) {
		t.Errorf("got %q", rules)
	}
	featuretest.Render(a.Render, feature.Input{}).Expect(t)
}

func TestAuditProblems(t *testing.T) {
	on := func(rules ...string) Audit { return Audit{Enabled: true, Rules: rules} }
	for _, tt := range []struct {
		audit Audit
		want  string
	}{
		{on("-e 2"), "error: rules[0]: …locks"},
		{on("-e2"), "error…locks"},
		{on("-e 0"), "error…stops all"},
		{on("-D"), "error…how all rules"},
		{on("-b 1\n-e 2"), "error…one line"},
		{on("-a always,exit -F aud=0"), `error…did you mean "auid"`},
		{on("-a always,exit -F arch=x64 -S execve"), `error: rules[0]: "x64" is not an architecture…did you mean "b64"`},
		{on("-a always,exit -F arch=b64 -S opneat"), `error…did you mean "openat"`},
		{on("-a always,exit -F arch=b32 -S accept"), "warning…needs an arm64 node"},
		{on("-a never,exit -S all"), "warning…discards the events"},
		{on("-a always,exit -F arch=b64 -S all -k all"), "warning…every system call"},
		{on("-A exit,never -F arch=b64"), "warning…discards the events"},
		{on("-a always,exclude -F msgtype=EXECVE"), "warning…discards the events"},
		{on("-a always,exclude -F msgtype=avc"), "warning…SELinux's denials"},
		{on("-f 2"), "warning…panic"},
		{on("-a never,task"), "warning…hides every process"},
		{on("-r 5", "-r  5"), "warning: rules[1]: …twice"},
		{Audit{Rules: []string{"-r 5"}}, "note…not loaded"},
		{Audit{MaxLogFiles: 1}, "error: maxLogFiles"},
		{Audit{MaxLogSizeMB: -1}, "error: maxLogSizeMB"},
	} {
		renderAudit(tt.audit, nil).Expect(t, tt.want)
	}
}
