package yamldoc

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const quoteHint = "if this is text, put it in single quotes"

// Explain turns the parser's error into a problem that names the cause. The parser's messages are fixed
// strings, except the one about an unknown anchor.
func Explain(name string, text []byte, err error) diag.Problem {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	reported := 0
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		reported, _ = strconv.Atoi(number)
	}
	has := func(part string) bool { return strings.Contains(message, part) }
	if has("exceeded max depth") && !has("anchor") {
		return *Position{File: name, Line: reported}.overLimit(tooDeep, maxDepth)
	}
	if looksLikeJSON(text) {
		p, _ := explainJSON(name, text)
		return p
	}

	lines := strings.SplitAfter(string(text), "\n")
	pos := Position{File: name, Line: faultyLine(lines, reported, message)}
	line := lines[pos.Line-1]
	// The parser may fail only on the line after the one that it took for text.
	for _, number := range []int{pos.Line, pos.Line - 1} {
		if column := nonBreakingSpace(lines, number); column > 0 {
			return Position{name, number, column}.problem("use an ordinary space; this kind comes with text copied from a web page",
				"a non-breaking space stands where YAML needs a space")
		}
	}
	content := strings.TrimLeft(line, " \t")
	indent := line[:len(line)-len(content)]
	if line != "" {
		pos.Column = len(indent) + 1
	}
	switch {
	case has("unknown anchor"):
		return pos.problem(quoteHint+"; an alias must follow its anchor in the same file",
			"a value starts with *, which makes it an alias, but no anchor has that name")
	case strings.Contains(indent, "\t"), strings.HasPrefix(content, "-\t"), has("tab character"):
		pos.Column = strings.IndexByte(line, '\t') + 1
		return pos.problem("indent with spaces", "a tab is used for indentation, which YAML forbids")
	case strings.HasPrefix(content, "<<<<<<<"), strings.HasPrefix(content, "======="), strings.HasPrefix(content, ">>>>>>>"):
		return pos.problem("finish the merge", "the file has a merge conflict marker")
	case strings.HasPrefix(content, "```"):
		return pos.problem("remove the line", "the file has a Markdown code fence")
	case has("mapping values are not allowed"):
		return pos.problem(`align the key with its neighbours and check the line above; quote a value that holds ": "`, "invalid YAML: a key cannot start here")
	case has("expected key"), has("expected '-' indicator"), has("sequence entries are not allowed"), has("expected <document start>"):
		return pos.problem("align it with its neighbours; quote a whole value that starts with punctuation", "invalid YAML: this line, or a later one of the same block, does not fit the indentation or has text after its value")
	case has("expected ':'"):
		return pos.problem("write key: value, with a space after the colon", "invalid YAML: this line has no key")
	case has("end of stream"), has("document indicator"):
		return pos.problem("close it, and check that the file is complete", "invalid YAML: a quote is never closed")
	case has("expected ',' or"), has("expected node content"):
		return pos.problem("look for a missing comma or closing bracket; "+quoteHint, "invalid YAML: a list or map in brackets is malformed")
	case has("escape"), has("hexdecimal"):
		return pos.problem("use single quotes, in which a backslash is just text", "invalid YAML: a backslash in double quotes starts no known escape")
	case has("cannot start any token"):
		return pos.problem(quoteHint, "invalid YAML: a value starts with a reserved character")
	}
	return pos.problem(quoteHint, "invalid YAML: "+message)
}

// nonBreakingSpace returns the column of one in a line's indentation or after its colon or dash, or 0.
func nonBreakingSpace(lines []string, number int) int {
	if number < 1 {
		return 0
	}
	before, _, found := strings.Cut(lines[number-1], "\u00a0")
	if !found || strings.Trim(before, " -") != "" && !strings.HasSuffix(before, ":") {
		return 0
	}
	return utf8.RuneCountInString(before) + 1
}

// faultyLine corrects the line that the parser reports, which is where the enclosing value starts.
func faultyLine(lines []string, reported int, message string) int {
	from := min(max(reported, 1), len(lines))
	first := func(matches func(line string) bool) int {
		return from + max(0, slices.IndexFunc(lines[from-1:], matches))
	}
	switch has := func(part string) bool { return strings.Contains(message, part) }; {
	case has("unknown anchor"): // comes without a line
		return first(func(line string) bool { return strings.Contains(line, "*"+strings.Split(message, "'")[1]) })
	case has("tab character"):
		return first(func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "\t") })
	case has("end of stream") && lines[from-1] == "": // for a quote on the first line, the parser names the end
		return 1
	case has("expected key"), has("expected '-'"), has("expected ','"), has("expected node"), has("expected <"): // counted from 0
		return min(reported+1, len(lines))
	}
	return from
}
