package kubeletapi

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func TestTableIsSortedAndSpansTheKnownReleases(t *testing.T) {
	if !slices.IsSortedFunc(fields, func(a, b field) int { return strings.Compare(a.path, b.path) }) {
		t.Error("the table is not sorted by path")
	}
	if f, _ := findField("maxPods"); f.since != Oldest {
		t.Errorf("the table starts at 1.%d, and Oldest is %d", f.since, Oldest)
	}
}

func TestFieldOfFlag(t *testing.T) {
	for flag, want := range map[string]string{
		"max-pods": "maxPods", "cluster-dns": "clusterDNS", "authorization-mode": "authorization.mode",
		"anonymous-auth": "authentication.anonymous.enabled", "pod-max-pids": "podPidsLimit",
		"image-gc-high-threshold": "imageGCHighThresholdPercent", "cloud-provider": "", "config": "", "": "",
	} {
		if got := FieldOfFlag(flag); got != want {
			t.Errorf("--%s: got %q, want %q", flag, got, want)
		}
	}
}

func TestEveryFlagWithAFieldFindsIt(t *testing.T) {
	for _, f := range flags {
		if _, ok := findField(FieldOfFlag(f.name)); f.hasField && !ok {
			t.Errorf("--%s needs an entry in renamedFlags", f.name)
		}
	}
	for name := range renamedFlags {
		if !slices.ContainsFunc(flags, func(f flag) bool { return f.name == name }) {
			t.Errorf("no kubelet has --%s", name)
		}
	}
}

func TestChoicesBelongToFields(t *testing.T) {
	for _, c := range choices {
		if f, _ := findField(c.field); f.kind != kindString {
			t.Errorf("%s is not a field that takes text", c.field)
		}
	}
}

func TestRemovedFlags(t *testing.T) {
	equal := func(minor int, want string) {
		if got := strings.Join(Release{Minor: minor}.RemovedFlags(), " "); got != want {
			t.Errorf("1.%d: got %q, want %q", minor, got, want)
		}
	}
	equal(29, "")
	// Nodes have this in their environment file, and another order would restart their kubelets.
	equal(35, "azure-container-registry-config keep-terminated-pod-volumes iptables-drop-bit iptables-masquerade-bit "+
		"cloud-config register-schedulable pod-infra-container-image")
}

func TestCountCPUs(t *testing.T) {
	for set, want := range map[string][2]int{"0": {1, 0}, "0-1,4": {3, 4}, "2-5,0-3,3": {6, 5}} {
		if count, highest, err := CountCPUs(set); err != nil || [2]int{count, highest} != want {
			t.Errorf("%s: got %d, %d, %v", set, count, highest, err)
		}
	}
	for _, set := range []string{"a", "1-", "3-1", "0,,1"} {
		if _, _, err := CountCPUs(set); err == nil {
			t.Errorf("%s is accepted", set)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("logging", `{"vmodule": [{"verbosity": -1}], "flushFrequency": 5}`)
	f.Add("reservedSystemCPUs", `"0-3,2"`)
	f.Add("enforceNodeAllocatable", `["none", null, 1]`)
	f.Add("staticPodURLHeader.*", ``)
	f.Fuzz(func(t *testing.T, name, value string) {
		release, report := Release{Minor: Newest}, diag.NewReport()
		release.Check(name, json.RawMessage(value), report)
		release.CheckCombinations(Object{name: json.RawMessage(value)}, nil, report)
		for _, p := range report.Problems() {
			if p.Hint == "" {
				t.Errorf("no hint: %v", p)
			}
		}
	})
}
