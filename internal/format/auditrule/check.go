package auditrule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// NameError is a word that is not among the few that may stand in its place.
type NameError struct {
	Got, What string
	Valid     []string
}

func (e *NameError) Error() string { return fmt.Sprintf("%q is not %s", e.Got, e.What) }

func oneOf(got, what string, valid ...string) error {
	if slices.Contains(valid, got) {
		return nil
	}
	return &NameError{Got: got, What: what, Valid: slices.Clone(valid)}
}

func (r Rule) check() error {
	if len(r) > maxFields {
		return fmt.Errorf("the rule has more than %d options", maxFields)
	}
	var followers string // the letters of the options that may follow the first
	switch r[0].Flag {
	case "-w":
		followers = "pkF"
	case "-a", "-A":
		followers = "pkFSC"
	case "-p", "-k", "-F", "-S", "-C":
		return fmt.Errorf("a rule starts with -w, -a or -A, not with %s", r[0].Flag)
	}
	for i, o := range r {
		if i > 0 && strings.IndexByte(followers, o.Flag[1]) < 0 {
			return fmt.Errorf("%s cannot follow %s in one rule", o.Flag, r[0].Flag)
		}
		if err := o.check(); err != nil {
			return err
		}
	}
	return r.checkSyscalls()
}

func (r Rule) checkSyscalls() error {
	seen := false
	for _, o := range r {
		seen = seen || o.Flag == "-S"
		if seen && o.Flag == "-F" && strings.HasPrefix(o.Arg, "arch=") {
			return errors.New("-F arch must come before -S")
		}
	}
	if list, _ := r.Filter(); seen && list != "exit" && list != "io_uring" {
		return fmt.Errorf("-S belongs on the list exit, not on %s", list)
	}
	return nil
}

// Filter returns the list and the action of a rule that starts with -a or -A, whichever way round they stand.
func (r Rule) Filter() (list, action string) {
	if r[0].Flag != "-a" && r[0].Flag != "-A" {
		return "", ""
	}
	return splitFilter(r[0].Arg)
}

func splitFilter(arg string) (list, action string) {
	list, action, _ = strings.Cut(arg, ",")
	if list == "always" || list == "never" || action == "exit" {
		return action, list
	}
	return list, action
}

func (o Option) check() error {
	switch o.Flag {
	case "-a", "-A":
		list, action := splitFilter(o.Arg)
		if err := oneOf(list, "an audit list", "exit", "task", "user", "exclude", "filesystem", "io_uring"); err != nil {
			return err
		}
		return oneOf(action, "an audit action", "always", "never")
	case "-w":
		return checkPath(o.Arg)
	case "-p":
		return checkPermissions(o.Arg)
	case "-k":
		return checkKey(o.Arg)
	case "-F":
		return checkField(o.Arg)
	case "-C":
		if left, op, right := splitField(o.Arg); op != "=" && op != "!=" || !isID(left) || !isID(right) {
			return fmt.Errorf("%q does not compare two user or group IDs, as auid!=uid does", o.Arg)
		}
	case "-S":
		for name := range strings.SplitSeq(o.Arg, ",") {
			if !charset.Only(name, "_") {
				return fmt.Errorf("%q is not a list of system calls", o.Arg)
			}
		}
	case "-e", "-f":
		return oneOf(o.Arg, "a value for "+o.Flag, "0", "1", "2")
	case "-b", "-r", "--backlog_wait_time":
		if _, err := strconv.ParseUint(o.Arg, 10, 32); err != nil {
			return fmt.Errorf("%s takes a number, not %q", o.Flag, o.Arg)
		}
	}
	return nil
}

func isID(field string) bool {
	return strings.HasSuffix(field, "uid") || strings.HasSuffix(field, "gid")
}

// splitField returns an empty operator where there is none.
func splitField(s string) (name, op, value string) {
	i := strings.IndexAny(s, "=!<>&")
	if i < 0 {
		return s, "", ""
	}
	end := i + 1
	if s[i] != '=' && strings.HasPrefix(s[end:], "=") {
		end++
	}
	return s[:i], s[i:end], s[end:]
}

func checkField(field string) error {
	name, op, value := splitField(field)
	if op == "" || op == "!" || value == "" {
		return fmt.Errorf("%q is not a comparison such as auid>=1000", field)
	}
	switch name {
	case "path", "dir", "exe":
		return checkPath(value)
	case "perm":
		return checkPermissions(value)
	case "key":
		return checkKey(value)
	}
	return oneOf(name, "an audit field", fieldNames()...)
}

func checkPath(p string) error {
	switch {
	case !strings.HasPrefix(p, "/"):
		return fmt.Errorf("%q is not an absolute path", p)
	case strings.Trim(p, "/") == "":
		return errors.New("the kernel cannot watch the root directory")
	case strings.ContainsAny(p, "*?"):
		return fmt.Errorf("%q has a wildcard, which audit takes as plain text", p)
	}
	return nil
}

func checkPermissions(p string) error {
	if len(p) > 4 || strings.Trim(strings.ToLower(p), "rwxa") != "" {
		return fmt.Errorf("%q is not a set of the permissions r, w, x and a", p)
	}
	return nil
}

func checkKey(key string) error {
	if len(key) > maxKey {
		return fmt.Errorf("the key is longer than %d bytes", maxKey)
	}
	return nil
}
