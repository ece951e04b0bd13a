package yamldoc

import (
	"bytes"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// MaxFileSize is the size of the largest file that Parse reads.
const MaxFileSize = 8 << 20

// The other limits of one file. docs/config.md lists them.
const (
	maxDepth    = 64
	maxLength   = 100_000   // of one list or map
	maxValues   = 1_000_000 // with aliases expanded
	maxText     = 64 << 20  // likewise
	maxProblems = 1000
)

const limitHint = "no real config comes near this limit; check that this is the right file"

// tooBig refuses a file before the YAML parser spends hundreds of bytes on each of its values.
func tooBig(name string, data []byte) *diag.Problem {
	if len(data) > MaxFileSize {
		return new(Position{File: name}.errorf(limitHint, fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileSize>>20)))
	}
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxValues {
		return new(Position{File: name}.errorf(limitHint, fmt.Sprintf("the file has more than the limit of %d lines and values", maxValues)))
	}
	return nil
}

func tooDeep() string {
	return fmt.Sprintf("values are nested deeper than the limit of %d levels", maxDepth)
}

// collector keeps problems up to a number that someone might still read.
type collector struct{ problems diag.Problems }

func (c *collector) full() bool { return len(c.problems) > maxProblems }

func (c *collector) report(p diag.Problem) {
	if len(c.problems) == maxProblems {
		p.Severity = diag.Error
		p.Hint = ""
		p.Message = fmt.Sprintf("more than %d problems; the rest are not listed", maxProblems)
	}
	if !c.full() {
		c.problems = append(c.problems, p)
	}
}
