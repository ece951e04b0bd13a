package kubeletapi

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const cpuOptions, topologyOptions = "cpuManagerPolicyOptions", "topologyManagerPolicyOptions"

// option gives the minor version in which each stage of a policy option begins, or 0 for one not reached.
type option struct {
	name                string
	alpha, beta, stable int
}

// managers follow policy_options.go in the kubelet's cpumanager and topologymanager. An option that is not
// stable needs the gate of its stage.
var managers = []struct {
	field, alphaGate, betaGate string
	options                    []option
}{
	{cpuOptions, "CPUManagerPolicyAlphaOptions", "CPUManagerPolicyBetaOptions", []option{
		{"align-by-socket", Oldest, 0, 0},
		{"distribute-cpus-across-cores", 31, 0, 0},
		{"distribute-cpus-across-numa", Oldest, 33, 0},
		{"full-pcpus-only", Oldest, Oldest, 33},
		{"prefer-align-cpus-by-uncorecache", 32, 34, 36},
		{"strict-cpu-reservation", 32, 33, 35},
	}},
	{topologyOptions, "TopologyManagerPolicyAlphaOptions", "TopologyManagerPolicyBetaOptions", []option{
		{"max-allowable-numa-nodes", 31, 31, 35},
		{"numa-allocation-strategy", 38, 0, 0},
		{"numa-score-weights", 38, 0, 0},
		{"prefer-closest-numa-nodes", Oldest, Oldest, 32},
	}},
}

// exclusiveOptions are the CPU manager's options that cannot both be on.
var exclusiveOptions = [][2]string{
	{"distribute-cpus-across-cores", "full-pcpus-only"},
	{"distribute-cpus-across-cores", "distribute-cpus-across-numa"},
	{"prefer-align-cpus-by-uncorecache", "distribute-cpus-across-cores"},
	{"prefer-align-cpus-by-uncorecache", "distribute-cpus-across-numa"},
}

// checkPolicyOptions checks the options of the CPU and topology managers.
func (r Release) checkPolicyOptions(o Object, gates map[string]bool, report diag.Report) {
	reached := func(minor int) bool { return minor != 0 && minor <= r.Minor }
	on := map[string]bool{}
	for _, m := range managers {
		known := map[string]option{}
		for _, opt := range m.options {
			if reached(opt.alpha) {
				known[opt.name] = opt
			}
		}
		given, _ := decode[map[string]string](o[m.field])
		for _, name := range slices.Sorted(maps.Keys(given)) {
			opt, exists := known[name]
			gate := m.alphaGate
			if reached(opt.beta) {
				gate = m.betaGate
			}
			on[name], _ = strconv.ParseBool(given[name])
			valid, want := isOptionValue(name, given[name])
			switch at := report.At(m.field); {
			case !exists && r.Newer:
				at.Key(name).Warnf("%q is not an option in kubelet %s, so it is passed on unchecked", name, r).Suggest(name, slices.Collect(maps.Keys(known)))
			case !exists:
				at.Key(name).Errorf("kubelet %s has no option %q", r, name).Suggest(name, slices.Collect(maps.Keys(known)))
			case !valid:
				at.At(name).Errorf("%q is not a value of this option", given[name]).Hintf("write %s", want)
			case !reached(opt.stable) && !r.GateOn(gate, gates):
				r.lacksGate(gate, at.At(name))
			}
		}
	}
	for _, pair := range exclusiveOptions {
		if on[pair[0]] && on[pair[1]] {
			report.At(cpuOptions).Errorf("%s does not combine with %s", pair[0], pair[1]).Hintf("remove one of the two")
		}
	}
	if on["align-by-socket"] && o.Text("topologyManagerPolicy") == "single-numa-node" {
		report.At(cpuOptions).Errorf("align-by-socket does not combine with the topology policy single-numa-node").Hintf("remove one of the two")
	}
}

// isOptionValue reports whether an option takes a value, and describes what it takes.
func isOptionValue(name, value string) (ok bool, want string) {
	switch name {
	case "max-allowable-numa-nodes":
		n, err := strconv.Atoi(value)
		return err == nil && n >= 8, "a whole number from 8, in quotes"
	case "numa-allocation-strategy":
		return slices.Contains([]string{"none", "most-allocated", "least-allocated"}, value), "none, most-allocated or least-allocated"
	case "numa-score-weights":
		return areWeights(value), "weights from 0 to 100, such as cpu=3,memory=1"
	}
	_, err := strconv.ParseBool(value)
	return err == nil, `"true" or "false"`
}

func areWeights(list string) bool {
	for pair := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(pair, "=")
		weight, err := strconv.Atoi(strings.TrimSpace(text))
		if strings.TrimSpace(pair) != "" && (strings.TrimSpace(name) == "" || err != nil || weight < 0 || weight > 100) {
			return false
		}
	}
	return true
}
