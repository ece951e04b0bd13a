package auditrule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxFileName = 255
	maxSyscall  = 2047
	// maxWaitTime is ten minutes in the ticks of a kernel with 1000 of them to the second, the most that any has.
	maxWaitTime = 600_000
)

// loader follows what auditctl remembers while it reads a rule from left to right.
type loader struct {
	list string
	// abi is zero until the rule names an architecture.
	abi    abi
	fields []string
	keys   []string
	// hasSyscalls is also set by a watch, and by perm after arch, which stand for system calls.
	hasSyscalls bool
	// takesKey is set once the rule has something that a key can be attached to.
	takesKey bool
	needs    string
}

// Loadable says why auditctl or the kernel would refuse a rule that Parse accepts. For a rule that only some
// nodes take, needs says which. Whether a user, a group or a directory exists is left to the node.
func (r Rule) Loadable() (needs string, err error) {
	var l loader
	for _, o := range r {
		if err := l.add(o); err != nil {
			return "", err
		}
	}
	switch {
	case len(l.keys) > 0 && !l.takesKey:
		return "", errNoUseForKey
	case len(strings.Join(l.keys, ",")) > maxKey:
		return "", fmt.Errorf("the keys together are longer than %d bytes", maxKey)
	case len(l.fields)+min(len(l.keys), 1) >= maxFields:
		return "", fmt.Errorf("the rule has more than %d fields", maxFields-1)
	case l.count("path", "dir", "inode") > 1:
		return "", errors.New("a rule can watch only one path, dir or inode")
	case l.count("exe") > 1:
		return "", errors.New("a rule can name only one exe")
	}
	return l.needs, nil
}

var errNoUseForKey = errors.New("a key must come after -S, or after a path, dir, exe, perm or fstype")

func (l *loader) count(names ...string) int {
	return len(slices.DeleteFunc(slices.Clone(l.fields), func(f string) bool { return !slices.Contains(names, f) }))
}

func (l *loader) add(o Option) error {
	switch o.Flag {
	case "-a", "-A":
		l.list, _ = splitFilter(o.Arg)
	case "-w":
		l.list = "exit"
		l.fields = []string{"path", "perm"}
		l.hasSyscalls = true
		l.takesKey = true
		return checkNameLengths(o.Arg)
	case "-p":
		return l.addPermissions()
	case "-k":
		if !l.takesKey {
			return errNoUseForKey
		}
		return l.addKey(o.Arg)
	case "-S":
		return l.addSyscalls(o.Arg)
	case "-F":
		return l.addField(splitField(o.Arg))
	case "-C":
		return l.addComparison(o.Arg)
	case "--backlog_wait_time":
		if n, _ := number(o.Arg); n > maxWaitTime {
			return fmt.Errorf("the kernel waits at most ten minutes, which is never more than %d", maxWaitTime)
		}
	}
	return nil
}

// hasLongOperator looks for the operators at which auditctl splits a field, even if a single sign comes earlier.
func hasLongOperator(s string) bool {
	return slices.ContainsFunc([]string{"!=", ">=", "<=", "&="}, func(op string) bool { return strings.Contains(s, op) })
}

func (l *loader) addKey(key string) error {
	if hasLongOperator(key) {
		return fmt.Errorf("the key %q holds an operator, at which auditctl would split it", key)
	}
	l.keys = append(l.keys, unescaper.Replace(key))
	return nil
}

func (l *loader) addPermissions() error {
	if len(l.fields) == 0 || !slices.Contains([]string{"exit", "task", "user", "exclude"}, l.list) {
		return errors.New("-p belongs after -w, or after -F path or -F dir on the list exit")
	}
	if l.count("perm") == 0 {
		l.fields = append(l.fields, "perm")
	}
	l.takesKey = true
	return nil
}

func (l *loader) addField(name, op, value string) error {
	spec := fields[name]
	switch {
	case !slices.Contains(spec.lists, l.list):
		return fmt.Errorf("the field %s belongs on the list %s, not on %s", name, strings.Join(spec.lists, " or "), l.list)
	case !slices.Contains(spec.operators, op):
		return fmt.Errorf("the field %s takes %s, not %s", name, strings.Join(spec.operators, " or "), op)
	case name == "key":
		return l.addKey(value)
	case hasLongOperator(value), !strings.HasSuffix(op, "=") && strings.Contains(value, "="):
		return fmt.Errorf("%q has more than one operator", name+op+value)
	case (name == "auid" || name == "loginuid") && isUnset(value) && !slices.Contains(equality, op):
		return fmt.Errorf("an unset %s is compared with = or !=, not with %s", name, op)
	case name == "arch" && l.hasSyscalls:
		return errors.New("-F arch must come before -S and perm, and cannot follow -w")
	}
	if spec.checkValue != nil {
		if err := spec.checkValue(value); err != nil {
			return err
		}
	}
	l.fields = append(l.fields, name)
	l.takesKey = l.takesKey || slices.Contains([]string{"path", "dir", "exe", "perm", "fstype"}, name)

	switch name {
	case "arch":
		l.abi = abis[strings.ToLower(value)]
		if l.abi.amd64 == "" {
			l.needs = "an arm64 node"
		}
	case "perm":
		l.hasSyscalls = l.hasSyscalls || l.abi != abi{}
	case "path", "dir", "exe":
		return checkNameLengths(value)
	case "fstype":
		return l.lookUp(value, "a filesystem that audit knows", []string{"debugfs", "tracefs"}, nil)
	}
	return nil
}

func (l *loader) addComparison(arg string) error {
	left, _, right := splitField(strings.ReplaceAll(arg, "loginuid", "auid"))
	for _, name := range []string{left, right} {
		if _, ok := fields[name]; !ok {
			return &NameError{Got: name, What: "an audit field", Valid: fieldNames()}
		}
	}
	switch {
	case l.list != "exit":
		return fmt.Errorf("-C belongs on the list exit, not on %s", l.list)
	case left == right || strings.HasSuffix(left, "uid") != strings.HasSuffix(right, "uid"):
		return fmt.Errorf("%q does not compare two different user IDs, or two different group IDs", arg)
	}
	l.fields = append(l.fields, "compare")
	return nil
}

func (l *loader) addSyscalls(list string) error {
	l.hasSyscalls = true
	l.takesKey = true
	tables, what := cmp.Or(l.abi, abis["b64"]), "a system call of this architecture"
	if l.list == "io_uring" {
		tables, what = abi{amd64: "io_uring"}, "an io_uring operation"
	}
	for name := range strings.SplitSeq(list, ",") {
		if n, _ := number(name); isNumeric(name) && n > maxSyscall {
			return fmt.Errorf("%s is too high for the number of a system call", name)
		}
		if name == "all" {
			continue
		}
		if err := l.lookUp(name, what, names(tables.amd64), names(tables.arm64)); err != nil {
			return err
		}
	}
	return nil
}

// lookUp accepts a number or a name, and notes what a node needs to know the name.
func (l *loader) lookUp(name, what string, onAMD64, onARM64 []string) error {
	switch {
	case isNumeric(name):
		return checkUnsigned(name)
	case isAmong(name, onAMD64):
	case isAmong(name, onARM64):
		l.needs = "an arm64 node"
	case isAmong(name, strings.Fields(laterNames[l.list])):
		l.needs = "a newer audit than 4.0.2"
	default:
		return &NameError{Got: name, What: what, Valid: slices.Concat(onAMD64, onARM64)}
	}
	return nil
}

func checkNameLengths(p string) error {
	if slices.ContainsFunc(strings.Split(unescaper.Replace(p), "/"), func(name string) bool { return len(name) > maxFileName }) {
		return fmt.Errorf("the path has a name of more than %d bytes", maxFileName)
	}
	return nil
}
