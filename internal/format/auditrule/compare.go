package auditrule

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Compare returns the wanted rules that are not loaded, and the others' rules that discard their events.
func Compare(wanted, loaded []Rule) (missing, discarding []Rule) {
	inKernel := make([]normalRule, len(loaded))
	byOutline := map[string][]int{}
	for i, rule := range loaded {
		inKernel[i] = rule.normal()
		outline := inKernel[i].outline()
		byOutline[outline] = append(byOutline[outline], i)
	}
	ours := make([]bool, len(loaded))
	lastOurs := -1
	for _, rule := range wanted {
		want := rule.normal()
		found := false
		for _, i := range byOutline[want.outline()] {
			if want.is(inKernel[i]) {
				found = true
				ours[i] = true
				if want.list == "exit" {
					lastOurs = max(lastOurs, i)
				}
			}
		}
		if !found {
			missing = append(missing, rule)
		}
	}
	for i, rule := range inKernel {
		// On one list the first rule that matches decides.
		if !ours[i] && rule.discards() && (rule.list != "exit" || i < lastOurs) {
			discarding = append(discarding, loaded[i])
		}
	}
	return missing, discarding
}

// normalRule is a rule apart from its spelling. auditctl lists what the kernel holds in words of its own: it
// reorders, turns -k into -F key=, a filter on a path into a watch, and names into numbers or back.
type normalRule struct {
	// The action is empty for a watch, whose listing does not tell it.
	list, action string
	syscalls     []string
	fields       []field
}

type field struct{ name, op, value string }

func (r Rule) normal() normalRule {
	n := normalRule{list: "exit"}
	fieldOfFlag := map[string]string{"-w": "path=", "-p": "perm=", "-k": "key="}
	for _, o := range r {
		switch o.Flag {
		case "-a", "-A":
			n.list, n.action = splitFilter(o.Arg)
		case "-S":
			n.syscalls = append(n.syscalls, strings.Split(o.Arg, ",")...)
		default:
			n.fields = append(n.fields, normalField(fieldOfFlag[o.Flag]+unescaper.Replace(o.Arg), o.Flag == "-C"))
		}
	}
	if n.action == "" && !slices.ContainsFunc(n.fields, func(f field) bool { return f.name == "perm" }) {
		n.fields = append(n.fields, normalField("perm=rwxa", false))
	}
	return n
}

func normalField(text string, comparison bool) field {
	name, op, value := splitField(text)
	f := field{strings.Replace(name, "loginuid", "auid", 1), op, value}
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
		if f.value = "b32"; strings.Contains(value, "64") || strings.HasPrefix(strings.ToLower(value), "0xc") {
			f.value = "b64"
		}
	case f.name == "exit":
		f.value = strings.NewReplacer("EWOULDBLOCK", "EAGAIN", "EDEADLOCK", "EDEADLK").Replace(strings.ToUpper(f.value))
	case f.value == "unset" && f.name != "key":
		f.value = "-1"
	}
	return f
}

// outline is the same for any two spellings of a rule, so that only the rules of one outline need comparing.
func (r normalRule) outline() string {
	var parts []string
	for _, f := range r.fields {
		if !f.isText() {
			f.value = ""
		}
		parts = append(parts, f.name+f.op+f.value)
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " ")
}

// isText reports whether the listing keeps the value's spelling.
func (f field) isText() bool { return f.name == "key" || f.name == "path" || f.name == "exe" }

// is reports whether a listed rule is r. Where only the machine's own tables could tell, as for a user's name
// against a number, it assumes so.
func (r normalRule) is(listed normalRule) bool {
	if r.list != listed.list || r.action != listed.action && r.action != "" && listed.action != "" {
		return false
	}
	covers := func(these, others []field) bool {
		return !slices.ContainsFunc(these, func(f field) bool { return !slices.ContainsFunc(others, f.is) })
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

func (f field) is(g field) bool {
	if f.name != g.name || f.op != g.op {
		return false
	}
	if f.isText() {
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
