// Package shell reads what a script does, as far as its words tell. It runs nothing.
package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Call is one simple command of a script.
type Call struct {
	// Program has no directory. It is "export" for assignments, and empty for a redirection of a compound command.
	Program string
	// Word is the program as it was written.
	Word string
	Args []string
	// Writes are the files that it changes, as far as its words tell.
	Writes []string
}

// Calls returns nothing for a script that is not valid shell.
func Calls(script string) []Call {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var calls []Call
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			calls = append(calls, callsOfStatement(statement, script)...)
		}
		return true
	})
	return calls
}

func callsOfStatement(statement *syntax.Stmt, script string) []Call {
	var words, redirected []string
	var assignments []*syntax.Assign
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		for _, word := range command.Args {
			words = append(words, unquote(word.Parts, script))
		}
		if len(words) == 0 {
			words, assignments = []string{"export"}, command.Assigns
		}
	case *syntax.DeclClause:
		words, assignments = []string{"export"}, command.Args
	}
	for _, a := range assignments {
		if a.Name != nil && a.Value != nil {
			words = append(words, a.Name.Value+"="+unquote(a.Value.Parts, script))
		}
	}
	for _, r := range statement.Redirs {
		if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, r.Op) {
			redirected = append(redirected, unquote(r.Word.Parts, script))
		}
	}
	if len(words) > 1 && words[0] == "sudo" {
		words = withoutOptions(words[1:], "-u", "-g")
	}
	if len(words) > 1 && slices.Contains([]string{"sh", "bash", "source", "."}, path.Base(words[0])) {
		inline := slices.ContainsFunc(words[1:len(words)-1], func(w string) bool { return strings.HasPrefix(w, "-") && strings.HasSuffix(w, "c") })
		rest := withoutOptions(words[1:], "-o")
		if inline && len(rest) > 0 {
			if calls := Calls(rest[0]); calls != nil {
				return append(calls, Call{Writes: redirected})
			}
		} else if len(rest) > 0 {
			words = rest
		}
	}
	if len(words) == 0 {
		return []Call{{Writes: redirected}}
	}
	c := Call{Program: path.Base(words[0]), Word: words[0], Args: words[1:]}
	c.Writes = slices.Concat(redirected, c.ChangedFiles())
	return []Call{c}
}

// withoutOptions drops the leading options, and the values of those named.
func withoutOptions(words []string, withValue ...string) []string {
	for len(words) > 1 && strings.HasPrefix(words[0], "-") {
		if slices.Contains(withValue, words[0]) {
			words = words[1:]
		}
		words = words[1:]
	}
	return words
}

// unquote takes the quotes off a word, and leaves its variables as they were written.
func unquote(parts []syntax.WordPart, script string) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts, script))
		default:
			text.WriteString(script[part.Pos().Offset():part.End().Offset()])
		}
	}
	return text.String()
}

// Operands are the arguments that are no options.
func (c Call) Operands() []string {
	return slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// ChangedFiles are those that the program itself changes, if it is a common tool.
func (c Call) ChangedFiles() []string {
	operands := c.Operands()
	last := operands[max(0, len(operands)-1):]
	switch c.Program {
	case "tee", "rm", "truncate":
		return operands
	case "cp", "mv", "install", "ln":
		return last
	case "curl", "wget":
		if i := slices.IndexFunc(c.Args, func(arg string) bool {
			return arg == "--output" || strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(strings.ToLower(arg), "o")
		}); i >= 0 {
			return slices.DeleteFunc(slices.Clone(c.Args[i+1:min(i+2, len(c.Args))]), func(file string) bool { return !path.IsAbs(file) || file == "/dev/null" })
		}
	case "nvidia-ctk":
		if slices.Contains(operands, "configure") && strings.Contains(strings.Join(c.Args, " "), "containerd") {
			return []string{paths.ContainerdConfig}
		}
	case "sed":
		if slices.ContainsFunc(c.Args, func(arg string) bool {
			return strings.HasPrefix(arg, "--in-place") || len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "i")
		}) {
			return last
		}
	}
	return nil
}

// Mentions reports whether the text has the path, and not just a longer name that starts or ends like it.
func Mentions(text, path string) bool {
	return strings.Contains(text, path) && regexp.MustCompile(`(?:^|[^\w./])`+regexp.QuoteMeta(path)+`(?:$|[^\w.-])`).MatchString(text)
}
