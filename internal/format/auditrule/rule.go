// Package auditrule reads lines of audit rules as auditctl does, to find mistakes before the kernel sees them.
package auditrule

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// The limits of auditctl and the kernel.
const (
	maxLine   = 6000
	maxKey    = 256
	maxFields = 64
)

// Option is a flag with its argument, such as -k and a key.
type Option struct{ Flag, Arg string }

// Rule is one line. Its first option says what kind: -w a watch, -a or -A a filter, any other a control.
type Rule []Option

// Parse reads a line that adds a rule or changes a control, and checks its syntax. Lines that list or delete
// single rules are refused.
func Parse(line string) (Rule, error) {
	if !charset.OneLine(line) {
		return nil, errors.New("a rule is one line of text, without control characters")
	}
	if len(line) > maxLine {
		return nil, fmt.Errorf("the rule is longer than %d bytes", maxLine)
	}
	rule, err := options(words(strings.ReplaceAll(line, "\t", " ")))
	if err != nil {
		return nil, err
	}
	if err := rule.check(); err != nil {
		return nil, err
	}
	return rule, nil
}

var (
	// word ends at a space, except one that follows a backslash. The backslashes stay.
	word      = regexp.MustCompile(`(?:\\.|[^ ])+`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\ `, " ")
)

func words(line string) []string { return word.FindAllString(line, -1) }

func options(words []string) (Rule, error) {
	var rule Rule
	for i := 0; i < len(words); i++ {
		o := Option{Flag: words[i]}
		switch {
		case !strings.HasPrefix(o.Flag, "-"):
			return nil, fmt.Errorf("%q stands where an option such as -w or -a belongs", o.Flag)
		case strings.HasPrefix(o.Flag, "--"):
			o.Flag, o.Arg, _ = strings.Cut(o.Flag, "=")
		case len(o.Flag) > 2 && takesArg(o.Flag[:2]):
			o.Flag, o.Arg = o.Flag[:2], o.Flag[2:]
		}
		switch {
		case !takesArg(o.Flag):
			if o.Arg != "" || !slices.Contains([]string{"-D", "-i", "-c", "--loginuid-immutable"}, o.Flag) {
				return nil, fmt.Errorf("%q is not an option that adds a rule", words[i])
			}
		case o.Arg == "" && i+1 < len(words):
			i++
			o.Arg = words[i]
		}
		if takesArg(o.Flag) && (o.Arg == "" || o.Arg[0] == '-') {
			return nil, fmt.Errorf("%s lacks its argument", o.Flag)
		}
		rule = append(rule, o)
	}
	if len(rule) == 0 {
		return nil, errors.New("the rule is empty")
	}
	return rule, nil
}

func takesArg(flag string) bool {
	return flag == "--backlog_wait_time" || len(flag) == 2 && strings.IndexByte("aAwpkSFCbefr", flag[1]) >= 0
}

// String spells the rule with single spaces, which is the only separator that auditctl knows.
func (r Rule) String() string {
	parts := make([]string, 0, 2*len(r))
	for _, o := range r {
		parts = append(parts, o.Flag)
		if o.Arg != "" {
			parts = append(parts, o.Arg)
		}
	}
	return strings.Join(parts, " ")
}

// Dirs returns the directories that must exist for the kernel to accept the rule. A watched file may be
// missing, but not its parent.
func (r Rule) Dirs() []string {
	var dirs []string
	unescape := func(s string) string { return path.Clean(unescaper.Replace(s)) }
	for _, o := range r {
		name, _, value := splitField(o.Arg)
		switch {
		case o.Flag == "-w":
			dirs = append(dirs, path.Dir(unescape(o.Arg)))
		case o.Flag == "-F" && (name == "path" || name == "exe"):
			dirs = append(dirs, path.Dir(unescape(value)))
		case o.Flag == "-F" && name == "dir":
			dirs = append(dirs, unescape(value))
		}
	}
	return dirs
}

// ParseListing reads the lines of `auditctl -l`, in which a path may have bare spaces. It checks nothing,
// since the kernel has accepted these rules.
func ParseListing(lines []string) []Rule {
	isFlag := func(word string) bool {
		return len(word) == 2 && word[0] == '-' && strings.ContainsAny(word[1:], "aAwpkSFC")
	}
	var rules []Rule
	for _, line := range lines {
		var joined []string
		for _, word := range words(line) {
			if last := len(joined) - 1; last > 0 && !isFlag(word) && !isFlag(joined[last]) {
				joined[last] += " " + word
			} else {
				joined = append(joined, word)
			}
		}
		if rule, err := options(joined); err == nil && !rule.isControl() {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ParseFile yields the watches and filters of a rules file with their line numbers. It passes over all else.
func ParseFile(content []byte) iter.Seq2[int, Rule] {
	return func(yield func(int, Rule) bool) {
		for i, line := range strings.Split(string(content), "\n") {
			if rule, err := Parse(strings.TrimSpace(line)); err == nil && !rule.isControl() && !yield(i+1, rule) {
				return
			}
		}
	}
}

func (r Rule) isControl() bool { return !slices.Contains([]string{"-w", "-a", "-A"}, r[0].Flag) }
