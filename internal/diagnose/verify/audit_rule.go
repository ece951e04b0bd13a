package verify

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// auditRule is a rule apart from its spelling. auditctl lists what the kernel holds in words of its own: it
// reorders, turns -k into -F key=, a filter on a path into a watch, and names into numbers or back.
type auditRule struct {
	text         string
	list, action string
	syscalls     []string
	fields       []auditField
}

type auditField struct{ name, op, value string }

// parseAuditRule reads a line of a rules file or of auditctl's listing, in which a path may have bare
// spaces. A comment or a control such as -D is no rule.
func parseAuditRule(line string) (auditRule, bool) {
	r := auditRule{text: strings.TrimSpace(line)}
	words := strings.Fields(strings.NewReplacer(`\\`, `\`, `\ `, " ").Replace(line))
	if len(words) < 2 || words[0] != "-w" && words[0] != "-a" && words[0] != "-A" {
		return r, false
	}
	isOption := func(word string) bool {
		return len(word) == 2 && word[0] == '-' && strings.ContainsAny(word[1:], "aAwpkSFC")
	}
	for len(words) > 0 {
		end := 1
		for end < len(words) && !isOption(words[end]) {
			end++
		}
		r.add(words[0], strings.Join(words[1:end], " "))
		words = words[end:]
	}
	if r.action == "" && !slices.ContainsFunc(r.fields, func(f auditField) bool { return f.name == "perm" }) {
		r.add("-p", "rwxa")
	}
	return r, true
}

func (r *auditRule) add(option, arg string) {
	switch option {
	case "-a", "-A":
		if r.list, r.action, _ = strings.Cut(arg, ","); r.list == "always" || r.list == "never" {
			r.list, r.action = r.action, r.list
		}
	case "-w": // the listing of a watch does not tell its action
		r.list = "exit"
		r.add("-F", "path="+arg)
	case "-p":
		r.add("-F", "perm="+arg)
	case "-k":
		r.add("-F", "key="+arg)
	case "-S":
		r.syscalls = append(r.syscalls, strings.Split(arg, ",")...)
	default:
		r.fields = append(r.fields, parseAuditField(arg, option == "-C"))
	}
}

func parseAuditField(text string, comparison bool) auditField {
	i := strings.IndexAny(text, "=!<>&")
	if i < 0 {
		return auditField{name: text}
	}
	end := i + 1
	if text[i] != '=' && strings.HasPrefix(text[end:], "=") {
		end++
	}
	f := auditField{strings.Replace(text[:i], "loginuid", "auid", 1), text[i:end], text[end:]}
	switch {
	case comparison:
		other := strings.Replace(f.value, "loginuid", "auid", 1)
		f.name, f.value = "compare", min(f.name, other)+","+max(f.name, other)
	case f.name == "path", f.name == "dir":
		f.name, f.value = "path", path.Clean(f.value)
	case f.name == "perm":
		letters := []byte(strings.ToLower(f.value))
		slices.Sort(letters)
		f.value = string(slices.Compact(letters))
	case f.name == "arch":
		if f.value = "b32"; strings.Contains(text[end:], "64") || strings.HasPrefix(strings.ToLower(text[end:]), "0xc") {
			f.value = "b64"
		}
	case f.name == "exit":
		f.value = strings.NewReplacer("EWOULDBLOCK", "EAGAIN", "EDEADLOCK", "EDEADLK").Replace(strings.ToUpper(f.value))
	case f.value == "unset" && f.name != "key":
		f.value = "-1"
	}
	return f
}

// is reports whether a listed rule is r. Where only the machine's own tables could tell, as for a user's name
// against a number, it assumes so.
func (r auditRule) is(listed auditRule) bool {
	if r.list != listed.list || r.action != listed.action && r.action != "" && listed.action != "" {
		return false
	}
	covers := func(these, others []auditField) bool {
		return !slices.ContainsFunc(these, func(f auditField) bool { return !slices.ContainsFunc(others, f.is) })
	}
	if !covers(r.fields, listed.fields) || !covers(listed.fields, r.fields) {
		return false
	}
	// Newer releases add the system calls that a permission implies.
	if len(listed.syscalls) == 0 || slices.Contains(listed.syscalls, "all") || slices.ContainsFunc(listed.syscalls, isNumber) {
		return true
	}
	return !slices.ContainsFunc(r.syscalls, func(name string) bool { return !isNumber(name) && !slices.Contains(listed.syscalls, name) })
}

func (f auditField) is(g auditField) bool {
	if f.name != g.name || f.op != g.op {
		return false
	}
	if f.name == "key" || f.name == "path" || f.name == "exe" {
		return f.value == g.value
	}
	a, errA := strconv.ParseInt(f.value, 0, 64)
	b, errB := strconv.ParseInt(g.value, 0, 64)
	if errA == nil && errB == nil {
		return uint32(a) == uint32(b) // the kernel keeps 32 bits, which the listing shows with a sign
	}
	return errA == nil || errB == nil || strings.EqualFold(f.value, g.value)
}

func isNumber(s string) bool {
	_, err := strconv.ParseInt(s, 0, 64)
	return err == nil
}

// subject groups the rules that can be the same, so that comparing two long lists stays linear.
func (r auditRule) subject() string {
	var parts []string
	for _, f := range r.fields {
		if f.name == "key" || f.name == "path" {
			parts = append(parts, f.value)
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " ")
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
func (r auditRule) discards() bool {
	if r.list == "exclude" { // the kernel ignores the action on this list
		return slices.ContainsFunc([]int64{syscallRecord, pathRecord, execveRecord, denialRecord}, func(record int64) bool {
			return !slices.ContainsFunc(r.fields, func(f auditField) bool { return !f.selects(record) })
		})
	}
	if r.action != "never" || slices.ContainsFunc(r.fields, func(f auditField) bool { return f.name != "arch" && f.name != "key" }) {
		return false
	}
	return r.list == "task" || r.list == "exit" && (len(r.syscalls) == 0 || slices.Contains(r.syscalls, "all") || slices.Contains(r.syscalls, "execve"))
}

// selects reports whether the field is known to hold for every record of a type.
func (f auditField) selects(record int64) bool {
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

// recordType knows the names of our own records, and those at which a range usually starts.
func recordType(name string) (int64, bool) {
	switch strings.ToUpper(name) {
	case "USER_AUTH":
		return 1100, true
	case "DAEMON_START":
		return 1200, true
	case "SYSCALL":
		return syscallRecord, true
	case "PATH":
		return pathRecord, true
	case "CONFIG_CHANGE":
		return 1305, true
	case "EXECVE":
		return execveRecord, true
	case "AVC":
		return denialRecord, true
	}
	n, err := strconv.ParseInt(name, 0, 64)
	return n, err == nil
}
