//go:build conformance

package kubelet_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/test/lab"
)

// realKubelet is a binary, and the rules that should describe it.
type realKubelet struct {
	t    *testing.T
	path string
	kubeletapi.Release
}

// The kubelets that make kubelet-tables has built are judged too, if they are there.
func TestTablesAgreeWithRealKubelets(t *testing.T) {
	packaged, _ := filepath.Glob(filepath.Join(lab.CacheDir(), "kube*-1.*/bin/kubelet"))
	built, _ := filepath.Glob(filepath.Join(lab.CacheDir(), "kubelet-tables/*/kubelet"))
	if len(packaged) == 0 {
		t.Fatal("no kubelet is installed; run .ci/install")
	}
	for _, path := range append(packaged, built...) {
		k := realKubelet{t: t, path: path}
		version, err := facts.ParseVersion(strings.TrimSpace(strings.TrimPrefix(k.run("--version"), "Kubernetes ")))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			k := realKubelet{t, path, kubeletapi.For(version)}
			k.compareListedGates()
			k.compareRefusedGates()
			k.compareRemovedFlags()
		})
	}
}

// run starts the kubelet as nobody in namespaces of its own. nobody may be unable to reach its path, so it is
// run through an open file.
func (k realKubelet) run(args ...string) string {
	binary, err := os.Open(k.path)
	if err != nil {
		k.t.Fatal(err)
	}
	defer func() { _ = binary.Close() }()
	cmd := exec.Command("timeout", "-s", "KILL", "60", "unshare", "-n", "-m", "-p", "-f", "--kill-child",
		"setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "--no-new-privs", "--pdeathsig", "KILL", "/proc/self/fd/0")
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = append(cmd.Environ(), "GOGC=off")
	cmd.Stdin = binary
	out, _ := cmd.CombinedOutput() // most runs are meant to fail, and the output says why
	return string(out)
}

// changedLater gives the minor version in which a gate's stage or default changed after the installed patch release.
// The table has the latest.
var changedLater = map[string]int{"APIServingWithRoutine": 30}

// compareListedGates covers the stage and default of the alpha and beta gates, which are all that the help lists.
func (k realKubelet) compareListedGates() {
	theirs := map[string]string{}
	for _, m := range regexp.MustCompile(`(\w+)=true\|false \((ALPHA|BETA) - default=(\w+)`).FindAllStringSubmatch(k.run("--help"), -1) {
		if theirs[m[1]] == "" { // a second entry is for another compatibility version
			theirs[m[1]] = m[2] + " " + m[3]
		}
	}
	ours := map[string]string{kubeletapi.AllAlpha: "ALPHA false", kubeletapi.AllBeta: "BETA false"}
	for _, name := range k.Gates() {
		on := k.GateOn(name, nil)
		for stage, group := range map[string]string{"ALPHA": kubeletapi.AllAlpha, "BETA": kubeletapi.AllBeta} {
			if k.GateOn(name, map[string]bool{group: !on}) != on && k.accepts(map[string]bool{name: on}) {
				ours[name] = stage + " " + strconv.FormatBool(on)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(k.Gates(), maps.Keys(theirs))))) {
		if ours[name] != theirs[name] && changedLater[name] != k.Minor && !k.mayHave(name) {
			k.t.Errorf("%s: we say %q, and the kubelet %q", name, ours[name], theirs[name])
		}
	}
}

// mayHave is true of a gate that came with some patch release. We refuse it below the first that is known to have it.
func (k realKubelet) mayHave(gate string) bool {
	return k.GateIsYetToCome(gate) && slices.Contains(k.Gates(), gate)
}

func (k realKubelet) accepts(gates map[string]bool) bool {
	report := diag.NewReport()
	for name, on := range gates {
		k.CheckGate(name, on, report)
	}
	return len(report.Problems()) == 0 && len(k.UnmetDependencies(gates)) == 0
}

// compareRefusedGates sets the gates that we accept together, and each that we refuse alone. Of the gates that a
// release lacks, it tries those of its neighbours.
func (k realKubelet) compareRefusedGates() {
	names := slices.Concat(kubeletapi.Release{Minor: k.Minor - 1}.Gates(), k.Gates(), kubeletapi.Release{Minor: k.Minor + 1}.Gates())
	slices.Sort(names)
	defaults, switched := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Compact(names) {
		if name == kubeletapi.AllAlpha || name == kubeletapi.AllBeta || k.mayHave(name) {
			continue
		}
		on := k.GateOn(name, nil)
		if !k.accepts(map[string]bool{name: on}) {
			k.compare(map[string]bool{name: on})
			continue
		}
		defaults[name] = on
		if !k.accepts(map[string]bool{name: !on}) {
			k.compare(map[string]bool{name: !on})
			continue
		}
		if switched[name] = !on; !k.accepts(switched) {
			delete(switched, name)
		}
	}
	if len(defaults) < 100 || len(switched) < 50 {
		k.t.Errorf("only %d gates are accepted, and %d switched", len(defaults), len(switched))
	}
	for _, gates := range []map[string]bool{defaults, switched, {kubeletapi.AllAlpha: true}, {kubeletapi.AllBeta: true}, {kubeletapi.AllBeta: false}} {
		k.compare(gates)
	}
}

var gateRefusal = regexp.MustCompile(`unrecognized feature gate: \w+|cannot set feature gate \w+|\w+ is enabled, but depends on`)

// compare ends the kubelet at its validation, with a wrong maxPods.
func (k realKubelet) compare(gates map[string]bool) {
	var pairs []string
	for name, on := range gates {
		pairs = append(pairs, name+"="+strconv.FormatBool(on))
	}
	out := k.run("--max-pods=-1", "--feature-gates="+strings.Join(pairs, ","))
	refusal := gateRefusal.FindString(out)
	if refusal == "" && !strings.Contains(out, "must not be a negative number") {
		k.t.Fatalf("the kubelet did not get to its validation: %s", out)
	}
	if k.accepts(gates) != (refusal == "") {
		k.t.Errorf("%.200s: we accept it: %v; the kubelet says %q", strings.Join(pairs, ","), k.accepts(gates), refusal)
	}
}

// compareRemovedFlags tries the flags themselves, since the help may hide one. The table comes from the help.
func (k realKubelet) compareRemovedFlags() {
	help := k.run("--help")
	for _, name := range (kubeletapi.Release{Minor: kubeletapi.Newest}).RemovedFlags() {
		gone := !strings.Contains(help, "  --"+name+" ") && strings.Contains(k.run("--"+name+"=1", "--version"), "unknown flag: --"+name)
		if ours := slices.Contains(k.RemovedFlags(), name); ours != gone {
			k.t.Errorf("--%s: we say that it is gone: %v; the kubelet: %v", name, ours, gone)
		}
	}
}
