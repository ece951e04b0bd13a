package auditrule

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// fieldSpec is what may be done with a field: that which both audit_rule_fieldpair_data in audit 4.0.2 and the
// kernel's audit_field_valid allow.
type fieldSpec struct {
	lists, operators []string
	// checkValue is nil where any text will do, or where Parse or the loader checks it.
	checkValue func(string) error
}

var (
	// The list filesystem takes only fstype and a key.
	mostLists = []string{"exit", "task", "user", "exclude", "io_uring"}
	exitList  = []string{"exit"}

	equalOnly = []string{"="}
	equality  = []string{"=", "!="}
	ordering  = []string{"=", "!=", "<", "<=", ">", ">="}
	withBits  = []string{"=", "!=", "<", "<=", ">", ">=", "&", "&="}
)

var fields = map[string]fieldSpec{
	"a0":           {mostLists, withBits, checkSigned},
	"a1":           {mostLists, withBits, checkSigned},
	"a2":           {mostLists, withBits, checkSigned},
	"a3":           {mostLists, withBits, checkSigned},
	"arch":         {mostLists, equality, checkArch},
	"auid":         {mostLists, ordering, checkLoginID},
	"devmajor":     {exitList, ordering, checkUnsigned},
	"devminor":     {exitList, withBits, checkUnsigned},
	"dir":          {exitList, equalOnly, nil},
	"egid":         {mostLists, ordering, checkID},
	"euid":         {mostLists, ordering, checkID},
	"exe":          {mostLists, equality, checkFile},
	"exit":         {exitList, ordering, checkExit},
	"filetype":     {exitList, equality, checkFileType},
	"fsgid":        {mostLists, ordering, checkID},
	"fstype":       {[]string{"filesystem"}, equality, nil},
	"fsuid":        {mostLists, ordering, checkID},
	"gid":          {mostLists, ordering, checkID},
	"inode":        {exitList, equality, checkUnsigned},
	"key":          {append([]string{"filesystem"}, mostLists...), equalOnly, nil},
	"loginuid":     {mostLists, ordering, checkLoginID},
	"msgtype":      {[]string{"exclude", "user"}, ordering, checkRecordType},
	"obj_gid":      {mostLists, ordering, checkID},
	"obj_lev_high": {exitList, ordering, nil},
	"obj_lev_low":  {exitList, ordering, nil},
	"obj_role":     {exitList, equality, nil},
	"obj_type":     {exitList, equality, nil},
	"obj_uid":      {mostLists, ordering, checkID},
	"obj_user":     {exitList, equality, nil},
	"path":         {exitList, equalOnly, checkFile},
	"perm":         {[]string{"exit", "exclude"}, equalOnly, nil},
	"pers":         {mostLists, withBits, checkUnsigned},
	"pid":          {mostLists, ordering, checkUnsigned},
	"ppid":         {exitList, ordering, checkUnsigned},
	"saddr_fam":    {mostLists, ordering, checkAddressFamily},
	"sessionid":    {[]string{"exit", "exclude", "user"}, ordering, checkSession},
	"sgid":         {mostLists, ordering, checkID},
	"subj_clr":     {mostLists, ordering, nil},
	"subj_role":    {mostLists, equality, nil},
	"subj_sen":     {mostLists, ordering, nil},
	"subj_type":    {mostLists, equality, nil},
	"subj_user":    {mostLists, equality, nil},
	"success":      {exitList, ordering, checkSuccess},
	"suid":         {mostLists, ordering, checkID},
	"uid":          {mostLists, ordering, checkID},
}

func fieldNames() []string { return slices.Sorted(maps.Keys(fields)) }

// number reads a decimal, octal or hexadecimal number, and keeps 32 bits of it as auditctl does.
func number(s string) (n uint32, ok bool) {
	digits, negative := strings.CutPrefix(s, "-")
	wide, err := strconv.ParseUint(digits, 0, 64)
	if negative {
		wide = -wide
	}
	// Go also reads 0b1, 0o1 and 1_000, where C stops at the letter.
	isGoOnly := strings.ContainsAny(digits, "_oO") || strings.HasPrefix(strings.ToLower(digits), "0b")
	return uint32(wide), err == nil && !isGoOnly
}

func isUnset(id string) bool {
	n, _ := number(id)
	return id == "unset" || n == math.MaxUint32
}

func checkSigned(s string) error {
	if _, ok := number(s); !ok {
		return fmt.Errorf("%q is not a number", s)
	}
	return nil
}

func checkUnsigned(s string) error {
	if strings.HasPrefix(s, "-") {
		return fmt.Errorf("%q is not a number from 0 up", s)
	}
	return checkSigned(s)
}

// isNumeric reports whether auditctl takes s for a number and not for a name.
func isNumeric(s string) bool {
	return strings.IndexAny(strings.TrimPrefix(s, "-"), "0123456789") == 0
}

func checkID(s string) error {
	switch {
	case isUnset(s):
		return errors.New("of the IDs, only auid can be unset or -1")
	case isNumeric(s):
		return checkUnsigned(s)
	case !charset.Only(s, "._-$") || s[0] == '-':
		return fmt.Errorf("%q is neither an ID nor the name of a user or group", s)
	}
	return nil
}

func checkLoginID(s string) error {
	if isUnset(s) {
		return nil
	}
	return checkID(s)
}

func checkSession(s string) error {
	if s == "unset" {
		return nil
	}
	return checkSigned(s)
}

func checkSuccess(s string) error {
	if checkUnsigned(s) != nil {
		return fmt.Errorf("success is 1 or 0, not %q", s)
	}
	return nil
}

func checkAddressFamily(s string) error {
	const families = 46 // AF_MAX
	if n, ok := number(s); !ok || n >= families || s[0] == '-' {
		return fmt.Errorf("%q is not the number of an address family, such as 2 for IPv4 or 10 for IPv6", s)
	}
	return nil
}

func checkExit(s string) error {
	if isNumeric(s) {
		return checkSigned(s)
	}
	return checkName(strings.TrimPrefix(s, "-"), "the name of an error", names("errors"))
}

func checkRecordType(s string) error {
	if isNumeric(s) {
		return checkUnsigned(s)
	}
	// auditctl lists a type that has no name in this form.
	if n, ok := strings.CutPrefix(s, "UNKNOWN["); ok && strings.HasSuffix(n, "]") {
		return checkUnsigned(strings.TrimSuffix(n, "]"))
	}
	return checkName(s, "a record type", names("records"))
}

func checkFileType(s string) error {
	return checkName(s, "a file type", []string{"file", "dir", "socket", "link", "character", "block", "fifo"})
}

func checkArch(s string) error {
	if _, ok := abis[strings.ToLower(s)]; !ok {
		return &NameError{Got: s, What: "an architecture of a node", Valid: []string{"b64", "b32"}}
	}
	return nil
}

// checkFile refuses what the kernel cannot look up as an entry of a directory.
func checkFile(p string) error {
	if _, name := path.Split(p); name == "" || name == "." || name == ".." {
		return fmt.Errorf("%q does not end in the name of a file; a directory is watched with dir=", p)
	}
	return nil
}

func checkName(got, what string, valid []string) error {
	if !isAmong(got, valid) {
		return &NameError{Got: got, What: what, Valid: valid}
	}
	return nil
}
