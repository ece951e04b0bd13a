package reserve

import (
	"fmt"
	"math"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

type arithmetic struct {
	CPU    []term `json:"cpu"`
	Memory []term `json:"memory"`
}

// term is one step, for people to read.
type term struct {
	Term   string `json:"term"`
	Amount string `json:"amount"`
}

func describe(s kubeletplan.Summary) arithmetic {
	return arithmetic{CPU: terms(s.CPUSteps, cores, millis), Memory: terms(s.MemorySteps, memoryRange, mebibytes)}
}

func terms(steps []kubereserved.Step, span func(from, to int64) string, amount func(int64) string) []term {
	list := make([]term, len(steps))
	for i, s := range steps {
		percent := decimal(float64(s.BasisPoints)/100) + "%"
		list[i].Amount = amount(s.Value)
		switch s.Kind {
		case kubereserved.Share:
			list[i].Term = percent + " of " + span(s.From, s.To)
		case kubereserved.PerPod:
			list[i].Term = fmt.Sprintf("%s for each of %d pods", amount(s.Value/int64(s.Pods)), s.Pods)
		case kubereserved.Cap:
			list[i].Term = "capped at " + percent + " of " + amount(s.To)
		case kubereserved.Flat:
			list[i].Term = "fixed amount"
		}
	}
	return list
}

func cores(from, to int64) string {
	first, last := from/1000+1, to/1000
	if first == last {
		return fmt.Sprintf("core %d", last)
	}
	return fmt.Sprintf("cores %d to %d", first, last)
}

func memoryRange(from, to int64) string {
	if from == 0 {
		return "the first " + mebibytes(to)
	}
	return "the next " + mebibytes(to-from)
}

func millis(n int64) string { return strconv.FormatInt(n, 10) + "m" }

func mebibytes(n int64) string { return decimal(float64(n)/(1<<20)) + "Mi" }

// decimal rounds to two places and drops trailing zeros.
func decimal(f float64) string { return strconv.FormatFloat(math.Round(f*100)/100, 'f', -1, 64) }
