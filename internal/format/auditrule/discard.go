package auditrule

import (
	"slices"
	"strconv"
	"strings"
)

// Discards reports whether r drops the events of the rules after it wholesale.
func (r Rule) Discards() bool { return !r.isControl() && r.normal().discards() }

// discardsOnlyDenials reports whether r drops SELinux's denials, and leaves the records of system calls.
func (r Rule) discardsOnlyDenials() bool {
	n := r.normal()
	return n.excludes(denialRecord) && !n.excludes(syscallRecord)
}

// DiscardsAs reports whether r discards events, and is the rule that auditctl lists as listed.
func (r Rule) DiscardsAs(listed Rule) bool {
	return r.Discards() && r.normal().is(listed.normal())
}

// The types of the records that a watch or a rule on execve produces, and that of an SELinux denial.
const (
	syscallRecord = 1300
	pathRecord    = 1302
	execveRecord  = 1309
	denialRecord  = 1400
)

// discards reports whether the rule drops the events of the others wholesale. A narrower exception is
// someone's choice.
func (r normalRule) discards() bool {
	if slices.ContainsFunc([]int64{syscallRecord, pathRecord, execveRecord, denialRecord}, r.excludes) {
		return true
	}
	if r.action != "never" || slices.ContainsFunc(r.fields, func(f field) bool { return f.name != "arch" && f.name != "key" }) {
		return false
	}
	return r.list == "task" || r.list == "exit" && (len(r.syscalls) == 0 || slices.Contains(r.syscalls, "all") || slices.Contains(r.syscalls, "execve"))
}

// excludes reports whether the rule drops every record of a type. The kernel ignores the action on that list.
func (r normalRule) excludes(record int64) bool {
	return r.list == "exclude" && !slices.ContainsFunc(r.fields, func(f field) bool { return !f.selects(record) })
}

// selects reports whether the field is known to hold for every record of a type.
func (f field) selects(record int64) bool {
	if f.name != "msgtype" {
		return f.name == "key"
	}
	n, known := recordType(f.value)
	if !known {
		return f.op == "!="
	}
	return record == n && f.op != "!=" && strings.HasSuffix(f.op, "=") ||
		record < n && (f.op == "!=" || strings.HasPrefix(f.op, "<")) ||
		record > n && (f.op == "!=" || strings.HasPrefix(f.op, ">"))
}

// recordTypes has the names of our own records, and those at which a range usually starts.
var recordTypes = map[string]int64{
	"USER_AUTH": 1100, "DAEMON_START": 1200, "CONFIG_CHANGE": 1305,
	"SYSCALL": syscallRecord, "PATH": pathRecord, "EXECVE": execveRecord, "AVC": denialRecord,
}

func recordType(name string) (int64, bool) {
	if n, ok := recordTypes[strings.ToUpper(name)]; ok {
		return n, true
	}
	n, err := strconv.ParseInt(name, 0, 64)
	return n, err == nil
}
