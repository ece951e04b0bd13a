// Package override answers, for each kind of file that nodeagent writes, who else sets the same thing and who
// wins. It lays the desired files over the node's, and reads the result as the other programs will. So plan,
// apply and verify get the same answer.
package override

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// unset stands for a value that is absent.
const unset = "not set"

// Override is a setting in which someone else wins.
type Override struct {
	Code fault.Code
	// Severity is a warning where ours may still be in force, or where the difference may well be meant.
	Severity diag.Severity
	// Actual has passed redact.Value.
	Subject, Expected, Actual string
	// Consequence says what goes wrong, where that is not plain.
	Consequence string
	// By is the winner: a file, with the line or the flag where those are known. It is empty where the cause
	// lies in no file.
	By string
	// Fix can be carried out although /usr is read-only.
	Fix string
}

// Problem words the override as a warning of plan and apply.
func (o Override) Problem() diag.Problem {
	message := fmt.Sprintf("%s: %s", o.Subject, o.Actual)
	if o.By != "" {
		message = fmt.Sprintf("%s wins: %s will be %s, and not %s", o.By, o.Subject, o.Actual, o.Expected)
	}
	if o.Consequence != "" {
		message += "; " + o.Consequence
	}
	return diag.Problem{Severity: diag.Warning, Message: message, Hint: asHint(o.Fix)}
}

// Live is what only a running node can tell. The zero value stands for a directory, or a node that is booting.
type Live struct {
	// Started returns when a unit was started, or zero for one that is down.
	Started func(unit string) time.Time
	Now     time.Time
	// AuditOff is set when auditd runs, but the kernel's auditing has been switched off.
	AuditOff bool
}

// Result is what remains of other people's settings once the desired state is applied.
type Result struct {
	Overrides []Override
	// Remarks are about the rest: their settings that lose to ours, or that do harm beside ours.
	Remarks diag.Problems
}

// Find judges each kind of file that the states have.
func Find(root Root, live Live, states ...desired.State) Result {
	n := newNode(root, live, states)
	for _, k := range kinds() {
		if k.judge == nil {
			continue
		}
		if files := k.among(n.files); len(files) > 0 {
			k.judge(n, files)
		}
	}
	n.judgeNameService()
	n.judgeRestarts()
	return Result{Overrides: n.found, Remarks: n.remarks.Problems()}
}

// add records an override, unless its subject has one from the same winner.
func (n *node) add(o Override) {
	o.Severity = cmp.Or(o.Severity, diag.Error)
	o.Actual = cmp.Or(o.Actual, unset)
	if !slices.ContainsFunc(n.found, func(seen Override) bool { return seen.Subject == o.Subject && seen.By == o.By }) {
		n.found = append(n.found, o)
	}
}

func atLine(file string, line int) string { return fmt.Sprintf("%s:%d", file, line) }

// atLeast reports whether both are whole numbers, and theirs is no smaller.
func atLeast(theirs, ours string) bool {
	a, errA := strconv.ParseInt(theirs, 10, 64)
	b, errB := strconv.ParseInt(ours, 10, 64)
	return errA == nil && errB == nil && a >= b
}
