package observe

import "strings"

// stackLines is how much further back Logs reads, to reach the message above a stack trace.
const stackLines = 200

// withoutStacks drops Go's stack traces. The kubelet panics over some settings, such as an unknown feature
// gate, and the trace would push the cause out of the last lines.
func withoutStacks(logs []string) []string {
	var kept []string
	for i, line := range logs {
		header := strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(line, "]:")
		function := i+1 < len(logs) && isFrameLocation(logs[i+1])
		if !header && !function && !isFrameLocation(line) {
			kept = append(kept, line)
		}
	}
	return kept
}

func isFrameLocation(line string) bool {
	return strings.HasPrefix(line, "\t") && (strings.Contains(line, ".go:") || strings.Contains(line, ".s:"))
}
