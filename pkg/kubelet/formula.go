package kubelet

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

// readPolicy returns the formula and its brackets, without the overrides. An unknown formula gives the
// default, so that the remaining checks still run.
func readPolicy(c KubeReserved, at diag.Report) kubereserved.Policy {
	formula := cmp.Or(kubereserved.Formula(c.Formula), kubereserved.GiantSwarm)
	if !slices.Contains(kubereserved.Formulas(), formula) {
		var names []string
		for _, f := range kubereserved.Formulas() {
			names = append(names, string(f))
		}
		at.At("formula").Errorf("%q is not a formula", c.Formula).Suggest(c.Formula, names)
		return kubereserved.Policy{Formula: kubereserved.GiantSwarm}
	}
	read := func(key, override string, given []Bracket, end func(string, diag.Report) (int64, bool)) kubereserved.Brackets {
		switch {
		case formula == kubereserved.Fixed && override == "":
			at.At("formula").Errorf("the formula fixed needs an amount of %s", key).Hintf("set kubelet.kubeReserved.%s", key)
		case formula == kubereserved.Custom && override == "" && len(given) == 0:
			at.At("formula").Errorf("the formula custom needs brackets for %s", key).
				Hintf("list them in kubelet.kubeReserved.brackets.%s, or set kubelet.kubeReserved.%s", key, key)
		case len(given) == 0:
		case formula != kubereserved.Custom:
			at.At("brackets", key).Errorf("the formula %s has no use for brackets", formula).Hintf("set formula: custom, or remove them")
		default:
			return readBrackets(given, at.At("brackets", key), end)
		}
		return nil
	}
	return kubereserved.Policy{
		Formula:        formula,
		CPUBrackets:    read("cpu", c.CPU, c.Brackets.CPU, coresEnd),
		MemoryBrackets: read("memory", c.Memory, c.Brackets.Memory, memoryEnd),
	}
}

func readBrackets(given []Bracket, at diag.Report, end func(string, diag.Report) (int64, bool)) kubereserved.Brackets {
	brackets := make(kubereserved.Brackets, len(given))
	valid := true
	for i, b := range given {
		var ok bool
		brackets[i].BasisPoints, ok = readBasisPoints(b.Percent, at.Index(i).At("percent"))
		valid = valid && ok
		if b.UpTo != "" {
			brackets[i].UpTo, ok = end(b.UpTo, at.Index(i).At("upTo"))
			valid = valid && ok
		}
	}
	if !valid {
		return nil
	}
	if err := brackets.Validate(); err != nil {
		at.Errorf("%v", err).Hintf("list the brackets from the lowest up; only the last may lack upTo")
		return nil
	}
	return brackets
}

func readBasisPoints(text string, at diag.Report) (int, bool) {
	points, ok := quantity.BasisPoints(text)
	if !ok || points > 10_000 {
		at.Errorf("%q is not a percentage", text).Hintf("write a number from 0 to 100 with up to two decimals, such as 0.25")
		return 0, false
	}
	return points, true
}

func coresEnd(text string, at diag.Report) (int64, bool) {
	cores, err := strconv.ParseUint(text, 10, 20)
	if err != nil || cores == 0 {
		at.Errorf("%q is not a number of cores", text).Hintf("write a whole number from 1, such as 4")
		return 0, false
	}
	return int64(cores) * 1000, true
}

func memoryEnd(text string, at diag.Report) (int64, bool) {
	bytes, err := quantity.Bytes(text)
	if err != nil {
		quantity.Report(err, at)
	} else if bytes == 0 {
		at.Errorf("a bracket cannot end at 0").Hintf("leave upTo out for a bracket without an end")
	}
	return bytes, bytes > 0
}
