//go:build differential

// Package differential_test compares validate with the programs that read what nodeagent renders.
//
// A generator makes seeded configs from the schema, and a judge gives each to a real program. The test fails on a
// config that validate accepts and the program refuses, and on one that only validate refuses for no stated reason.
package differential_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the configs")
	cases = flag.Int("cases", 0, "how many configs each judge gets; 0 for its full count")
	first = flag.Int("first", 0, "the number of the first config, to run the full count in pieces")
)

// judge is one real program.
type judge struct {
	// cases is the full count.
	cases     int
	generator generator
	// facts are what validate is told, as its flags would state them.
	facts facts.Facts
	// refusal runs the program, and returns why it refuses a sample, or "". If the result has errors, its files
	// may lack the refused values, and refusal must put them in.
	refusal func(s sample, result *pipeline.Result) string
	classes []class
}

// class is a kind of config that validate refuses although the program starts with it.
type class struct {
	// pattern matches "PATH: MESSAGE" of an error.
	pattern string
	reason  string
}

// validate does what the command does.
func (j judge) validate(s sample) *pipeline.Result {
	return pipeline.Compile(config.Load([]config.Source{{Name: "config.yaml", Data: s.config()}}), j.facts, pipeline.Options{})
}

func (j judge) accepts(s sample) bool { return len(j.validate(s).Problems.Errors()) == 0 }

// tally is the outcome of one judge's run.
type tally struct {
	bothAccept, bothRefuse, onlyOurs, onlyTheirs int
	// reasons counts the configs that only validate refuses.
	reasons map[string]int
	// reported has each failure without its values, so that one example of it is shown.
	reported map[string]bool
}

// compare gives the judge its configs, and logs the counts.
func (j judge) compare(t *testing.T) {
	count := cmp.Or(*cases, j.cases)
	if testing.Short() {
		count = cmp.Or(*cases, j.cases/25)
	}
	sum := tally{reasons: map[string]int{}, reported: map[string]bool{}}
	samples := j.generator.samples(*seed, j.accepts)
	for number := *first; number < *first+count; number++ {
		s := samples(number)
		result := j.validate(s)
		switch ours, theirs := result.Problems.Errors(), j.refusal(s, result); {
		case len(ours) == 0 && theirs == "":
			sum.bothAccept++
		case len(ours) > 0 && theirs != "":
			sum.bothRefuse++
		case len(ours) == 0:
			sum.onlyTheirs++
			if sum.isNew(theirs) {
				s = j.shrink(s, theirs)
				t.Errorf("config %d: validate accepts %s\nand the program refuses it: %s", number, s, theirs)
			}
		default:
			sum.onlyOurs++
			j.explain(t, number, s, ours, &sum)
		}
	}
	t.Log(sum.report(count))
	if count >= 20 && (sum.bothAccept == 0 || sum.bothRefuse == 0) {
		t.Error("the judge gives one verdict on every config")
	}
}

// sweep gives the judge every value that validate accepts, several in each config.
func (j judge) sweep(t *testing.T) {
	packs, count := j.generator.packed(*seed, j.accepts)
	sum := tally{reported: map[string]bool{}}
	for _, s := range packs {
		if theirs := j.refusal(s, j.validate(s)); theirs != "" && sum.isNew(theirs) {
			t.Errorf("validate accepts %s\nand the program refuses it: %s", j.shrink(s, theirs), theirs)
		}
	}
	t.Logf("seed %d: %d accepted settings in %d configs", *seed, count, len(packs))
}

// explain finds the class of each error.
func (j judge) explain(t *testing.T, number int, s sample, errors diag.Problems, sum *tally) {
	reasons := map[string]bool{}
	for _, p := range errors {
		text := p.Path.String() + ": " + p.Message
		i := slices.IndexFunc(j.classes, func(c class) bool { return regexp.MustCompile(c.pattern).MatchString(text) })
		if i >= 0 {
			reasons[j.classes[i].reason] = true
			continue
		}
		reasons["UNEXPLAINED"] = true
		if sum.isNew(text) {
			t.Errorf("config %d: the program accepts %s\nand no class explains why validate refuses it: %s", number, s, text)
		}
	}
	for reason := range reasons {
		sum.reasons[reason]++
	}
}

// shrink leaves out each setting without which the program still gives the same refusal.
func (j judge) shrink(s sample, refusal string) sample {
	const most = 80 // each try runs the program
	for i := min(len(s), most) - 1; i >= 0 && len(s) > 1; i-- {
		smaller := slices.Delete(slices.Clone(s), i, i+1)
		if result := j.validate(smaller); len(result.Problems.Errors()) == 0 && shape(j.refusal(smaller, result)) == shape(refusal) {
			s = smaller
		}
	}
	return s
}

var valuesInText = regexp.MustCompile(`\\"[^"]*\\"|[0-9]+`)

// shape is a message without its values.
func shape(message string) string { return valuesInText.ReplaceAllString(message, "") }

func (sum *tally) isNew(failure string) bool {
	seen := sum.reported[shape(failure)]
	sum.reported[shape(failure)] = true
	return !seen
}

func (sum *tally) report(count int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d, configs %d to %d: both accept %d, both refuse %d, only validate refuses %d, only the program refuses %d",
		*seed, *first, *first+count-1, sum.bothAccept, sum.bothRefuse, sum.onlyOurs, sum.onlyTheirs)
	for _, reason := range slices.Sorted(maps.Keys(sum.reasons)) {
		fmt.Fprintf(&b, "\n%5d  %s", sum.reasons[reason], reason)
	}
	return b.String()
}

// must is for the test's own data and scratch files.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
