package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func (a *app) json() bool { return a.output == "json" }

// printf writes to stdout, which keeps any error for Main.
func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format, args...) }

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// lostOutput judges an error in writing to stdout. Whoever takes a failure for "nothing has changed" must be right.
func (a *app) lostOutput(err error) error {
	code := fault.CodeOf(fault.FromOS(err))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	if a.done != "" {
		a.printWarning(fault.Warning{Code: code, Message: fmt.Sprintf("%s, but standard output did not take the report: %v", a.done, err)})
		return nil
	}
	failure := fault.New(code, "cannot write to standard output: %w", err)
	failure.Hint = "check the program or the file that it goes to"
	return failure
}

func (a *app) printWarning(w fault.Warning) {
	a.diagnose(a.errColour.yellow(fmt.Sprintf("warning: %s: %s", w.Code, w.Message)))
}

// diagnose writes a line to stderr, after whatever stdout has so far.
func (a *app) diagnose(line string) {
	_ = a.stdout.Flush()                // the error stays for Main
	_, _ = fmt.Fprintln(a.stderr, line) // there is nowhere left to complain
}

func (a *app) printError(code fault.Code, message, hint string) {
	a.diagnose(fmt.Sprintf("nodeagent: %s: %s", a.errColour.red(string(code)), strings.TrimSpace(message)))
	if hint != "" {
		a.diagnose("  hint: " + hint)
	}
}

func (a *app) printProblems(problems diag.Problems) {
	for _, p := range problems {
		line, hint, hasHint := strings.Cut(p.String(), "\n")
		switch p.Severity {
		case diag.Error:
			line = a.errColour.red(line)
		case diag.Warning:
			line = a.errColour.yellow(line)
		}
		if hasHint {
			line += "\n" + hint
		}
		a.diagnose(line)
	}
}

// refuse prints problems, and ends the command with exit 2 if there is an error among them.
func (a *app) refuse(problems diag.Problems) error {
	a.printProblems(problems)
	if len(problems.Errors()) > 0 {
		return exit(ExitRefused)
	}
	return nil
}

func (a *app) printNotes(notes []string) {
	for _, note := range notes {
		a.diagnose("note: " + note)
	}
}
