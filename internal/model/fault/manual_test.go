package fault

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/errors.md")

const manualIntro = `# Error codes

<!-- Generated from internal/model/fault: go test ./internal/model/fault -update -->

A failure prints ` + "`nodeagent: CODE: cause`" + `, and JSON output has the same word in a field ` + "`code`" + `. A released code never
changes its meaning. [verify and status](operations.md) may give a code of any table below, with a fix that is more
specific than the one here.
`

func TestManual(t *testing.T) {
	const path = "../../../docs/errors.md"
	var manual strings.Builder
	manual.WriteString(manualIntro)
	for _, group := range []struct {
		title   string
		entries []Entry
	}{{"Failures of a command", ofRun}, {"Findings of verify", ofVerify}, {"Diagnoses of status", ofStatus}} {
		fmt.Fprintf(&manual, "\n## %s\n\n| Code | Cause | Fix |\n|---|---|---|\n", group.title)
		for _, e := range group.entries {
			fmt.Fprintf(&manual, "| `%s` | %s | %s |\n", e.Code, e.Cause, strings.ReplaceAll(e.Fix, "|", `\|`))
		}
	}
	for _, e := range Catalogue() {
		if n := strings.Count(manual.String(), "| `"+string(e.Code)+"` |"); n != 1 || e.Cause == "" || e.Fix == "" {
			t.Errorf("%s is listed %d times, or lacks its cause or fix", e.Code, n)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(manual.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if committed, _ := os.ReadFile(path); string(committed) != manual.String() {
		t.Errorf("%s is stale; run go test ./internal/model/fault -update", path)
	}
}
