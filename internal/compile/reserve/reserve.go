// Package reserve explains a machine's reservations and what they leave for pods.
package reserve

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

// All asks Explain to compare the formulas.
const All = "all"

// Choices lists what Explain takes as a formula.
func Choices() []string {
	var names []string
	for _, f := range kubereserved.Formulas() {
		names = append(names, string(f))
	}
	return append(names, All)
}

// Result is the outcome of one formula, or a comparison.
type Result struct {
	outcomes   []outcome
	comparison bool
}

type outcome struct {
	kubeletplan.Summary
	Arithmetic arithmetic `json:"arithmetic"`
	// Configured marks the config's own formula.
	Configured bool `json:"configured"`
	// Error says why, in a comparison, this formula does not fit the machine.
	Error string `json:"error,omitempty"`
}

// MarshalJSON gives one formula's object, or an object with the list "formulas".
func (r Result) MarshalJSON() ([]byte, error) {
	if len(r.outcomes) == 1 && !r.comparison {
		return json.Marshal(r.outcomes[0])
	}
	return json.Marshal(struct {
		Formulas []outcome `json:"formulas"`
	}{r.outcomes})
}

// Explain computes the named formula, the config's for "", or every computable one for All. The config's
// cpu and memory override its own formula only, so that the others can be compared with it.
func Explain(c config.NodeConfig, f facts.Facts, formula string) (Result, diag.Problems) {
	r := diag.NewReport()
	if formula != "" && !slices.Contains(Choices(), formula) {
		r.Errorf("%q is not a formula", formula).Suggest(formula, Choices())
	}
	if f.CPUs <= 0 || f.MemoryBytes <= 0 {
		r.Errorf("the machine's size is not known").Hintf("state it with --cpus and --memory")
	}
	if problems := r.Problems(); len(problems) > 0 {
		return Result{}, problems
	}
	if formula == All {
		return compare(c, f)
	}
	o, problems := compute(c, f, cmp.Or(formula, configured(c.Kubelet)))
	return Result{outcomes: []outcome{o}}, problems
}

func compare(c config.NodeConfig, f facts.Facts) (Result, diag.Problems) {
	result := Result{comparison: true}
	var ownProblems diag.Problems
	fits := false
	for _, formula := range kubereserved.Formulas() {
		name := string(formula)
		k := c.Kubelet.KubeReserved
		lacksNumbers := formula == kubereserved.Custom || formula == kubereserved.Fixed && (k.CPU == "" || k.Memory == "")
		if lacksNumbers && name != configured(c.Kubelet) {
			continue
		}
		o, problems := compute(c, f, name)
		if errs := problems.Errors(); len(errs) > 0 {
			o.Error = errs[0].Message
		}
		if o.Configured {
			ownProblems = problems
		}
		fits = fits || o.Error == ""
		result.outcomes = append(result.outcomes, o)
	}
	if fits {
		// The table shows each formula that does not fit. Only a config that fails under every formula is refused.
		ownProblems = slices.DeleteFunc(ownProblems, func(p diag.Problem) bool { return p.Severity == diag.Error })
	}
	return result, ownProblems
}

func configured(cfg kubelet.Config) string {
	return cmp.Or(cfg.KubeReserved.Formula, string(kubereserved.GiantSwarm))
}

// compute renders the section as apply does, so the two cannot disagree.
func compute(c config.NodeConfig, f facts.Facts, formula string) (outcome, diag.Problems) {
	cfg := c.Kubelet
	own := formula == configured(cfg)
	if k := &cfg.KubeReserved; !own {
		k.Formula = formula
		if formula != string(kubereserved.Fixed) {
			k.CPU, k.Memory = "", ""
		}
		k.Brackets = kubelet.Brackets{}
	}
	// The question is about a size of machine, not about what is installed on this one.
	size := facts.Facts{
		Offline: true, CPUs: f.CPUs, MemoryBytes: f.MemoryBytes, HugePageSize: f.HugePageSize,
		Memory:       facts.Memory{HugePages: f.Memory.HugePages, KubeletApart: f.Memory.KubeletApart},
		StorageBytes: f.StorageBytes, Kubelet: f.Kubelet,
	}
	r := diag.NewReport()
	in := feature.Input{Facts: size, Sysctls: c.Hardening.Sysctls}
	c.Memory.Share(&in)
	c.Memory.Render(in, new(desired.State), r.At("memory"))
	summary := cfg.Render(in, new(desired.State), r.At("kubelet"))
	summary.Labels = nil
	return outcome{Summary: summary, Arithmetic: describe(summary), Configured: own}, r.Problems()
}
