package status

import "github.com/nodeagent/nodeagent/internal/agent/report"

// Lines returns a diagnosis for the console. The first has the form of every other failure's.
func Lines(d Diagnosis) []string {
	lines := []string{report.Error{Code: d.Code, Message: d.Cause}.Line(), "  fix: " + d.Fix}
	for _, line := range d.Logs {
		lines = append(lines, "  | "+line)
	}
	return lines
}

// LinesAfter is Lines without the first, if the boot has put that failure on the console itself. last may be nil.
func LinesAfter(d Diagnosis, last *report.Run) []string {
	if last != nil && last.Command == "boot" && last.Error != nil && last.Error.Code == d.Code {
		return Lines(d)[1:]
	}
	return Lines(d)
}
