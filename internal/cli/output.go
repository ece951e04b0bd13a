package cli

import (
	"encoding/json"
	"fmt"
	"strings"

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

// diagnose writes a line to stderr, after whatever stdout has so far.
func (a *app) diagnose(line string) {
	_ = a.stdout.Flush()                // the error stays for Main
	_, _ = fmt.Fprintln(a.stderr, line) // there is nowhere left to complain
}

func (a *app) printError(code fault.Code, message, hint string) {
	a.diagnose(fmt.Sprintf("nodeagent: %s: %s", a.errColour.Red(string(code)), strings.TrimSpace(message)))
	if hint != "" {
		a.diagnose("  hint: " + hint)
	}
}

func (a *app) printProblems(problems diag.Problems) {
	for _, p := range problems {
		line, hint, hasHint := strings.Cut(p.String(), "\n")
		switch p.Severity {
		case diag.Error:
			line = a.errColour.Red(line)
		case diag.Warning:
			line = a.errColour.Yellow(line)
		}
		if hasHint {
			line += "\n" + hint
		}
		a.diagnose(line)
	}
}
