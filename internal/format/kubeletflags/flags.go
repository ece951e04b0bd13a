// Package kubeletflags reads and writes the kubelet's command line, as systemd's environment files carry it.
package kubeletflags

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Flag is one flag. A word that belongs to no flag has no Name.
type Flag struct {
	// Name has no leading dashes.
	Name     string
	Value    string
	HasValue bool
}

// New returns --name=value.
func New(name, value string) Flag { return Flag{Name: name, Value: value, HasValue: true} }

// String returns the flag as one argument.
func (f Flag) String() string {
	switch {
	case f.Name == "":
		return f.Value
	case !f.HasValue:
		return "--" + f.Name
	}
	return "--" + f.Name + "=" + f.Value
}

// Redacted returns the flag as it may be shown. Labels and taints are public on the Node.
func (f Flag) Redacted() Flag {
	switch {
	case f.Name == "" || !redact.Plain(f.Name):
		return New("", spec.Redacted)
	case f.HasValue && f.Name != LabelsFlag && f.Name != TaintsFlag:
		f.Value = redact.Value(f.Name, f.Value)
	}
	return f
}

// Parse reads the value of a variable such as KUBELET_EXTRA_ARGS.
func Parse(line string) []Flag { return ParseArgs(Split(line)) }

// ParseArgs reads arguments, without the program's name. The kubelet takes nothing but flags, so a plain
// word after a flag is that flag's value.
func ParseArgs(args []string) []Flag {
	var flags []Flag
	for _, arg := range args {
		last := len(flags) - 1
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		isFlag := strings.HasPrefix(arg, "-") && name != "" && !isDigit(name[0])
		switch {
		case isFlag && !hasValue && len(arg) > 2 && arg[1] == 'v' && isDigit(arg[2]):
			flags = append(flags, New("v", arg[2:]))
		case isFlag:
			flags = append(flags, Flag{Name: name[:1] + strings.ReplaceAll(name[1:], "_", "-"), Value: value, HasValue: hasValue})
		case last >= 0 && !flags[last].HasValue:
			flags[last] = New(flags[last].Name, arg)
		default:
			flags = append(flags, New("", arg))
		}
	}
	return flags
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Lookup returns the value of the last flag of that name, which is the one that counts.
func Lookup(flags []Flag, name string) (value string, ok bool) {
	for _, f := range flags {
		if f.Name == name {
			value, ok = f.Value, true
		}
	}
	return value, ok
}

// Pairs reads a value such as a=1,b=2.
func Pairs(value string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(value, ",") {
		key, value, _ := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); key != "" {
			pairs[key] = strings.TrimSpace(value)
		}
	}
	return pairs
}

const space = " \t\r\n"

// Split cuts a variable's value into words, as systemd does for $NAME in ExecStart.
func Split(line string) []string {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			if i++; i < len(line) {
				word = append(word, line[i])
				inWord = true
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			inWord = true
		case quote != 0 || strings.IndexByte(space, c) < 0:
			word = append(word, c)
			inWord = true
		case inWord:
			words = append(words, string(word))
			word = nil
			inWord = false
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words
}

// Join is the inverse of Parse.
func Join(flags []Flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = f.String()
		if words[i] == "" || strings.ContainsAny(words[i], space+`"'\`) {
			words[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(words[i]) + `"`
		}
	}
	return strings.Join(words, " ")
}
