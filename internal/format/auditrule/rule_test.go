package auditrule

import (
	"slices"
	"strings"
	"testing"
)

func TestAccepted(t *testing.T) {
	for line, want := range map[string]string{
		"-w  /etc/ssh\t-pwa -k ssh": "-w /etc/ssh -p wa -k ssh",
		"--backlog_wait_time=0":     "--backlog_wait_time 0",
		`-w /a\ b/c -k $x%"y"`:      "",
		"-a exit,always -F arch=b64 -S open,openat -F exit=-EACCES -F auid>=1000 -F auid!=-1 -F a1&0100 -C uid!=euid -F key=k": "",
		"-A never,exclude -F msgtype=CWD": "",
		"--loginuid-immutable":            "",
	} {
		if want == "" {
			want = line
		}
		if rule, err := Parse(line); err != nil || rule.String() != want {
			t.Errorf("Parse(%q) = %q, %v", line, rule, err)
		}
	}
}

func TestRefused(t *testing.T) {
	for line, want := range map[string]string{
		"":                                     "empty",
		"-w /a\n-e 2":                          "one line",
		"auditctl -w /a":                       "stands where an option",
		"-w /a b":                              "stands where an option",
		"-w /a -k":                             "-k lacks its argument",
		"-w -p wa":                             "-w lacks its argument",
		"-w etc":                               "not an absolute path",
		"-w /":                                 "root directory",
		"-w /etc/*.conf":                       "wildcard",
		"-w /a -p wz":                          "permissions",
		"-w /a -S open":                        "-S cannot follow -w",
		"-w /a -e 2":                           "-e cannot follow -w",
		"-b 1 -e 2":                            "-e cannot follow -b",
		"-W /a":                                "not an option that adds",
		"-R /etc/x":                            "not an option that adds",
		"-k x -w /a":                           "starts with -w",
		"-a alway,exit":                        `"alway" is not an audit action`,
		"-a always,entry":                      `"entry" is not an audit list`,
		"-a always,exit -F auid":               "not a comparison",
		"-a always,exit -F aiud=1":             "not an audit field",
		"-a always,exit -F dir=x":              "not an absolute path",
		"-a always,exit -C uid>euid":           "does not compare",
		"-a always,exit -S a,,b":               "system calls",
		"-a always,exit -S open -F arch=b64":   "must come before",
		"-a never,task -S open":                "belongs on the list exit",
		"-e 3":                                 "not a value for -e",
		"-b many":                              "takes a number",
		"-w /a -k " + strings.Repeat("k", 257): "key is longer",
		"-w /" + strings.Repeat("a", 6000):     "rule is longer",
		"-w /a" + strings.Repeat(" -p r", 64):  "more than 64",
	} {
		if _, err := Parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q): got %v, want %q", line, err, want)
		}
	}
}

func TestLoadable(t *testing.T) {
	const exit = "-a always,exit "
	for line, want := range map[string]string{
		exit + "-F arch=B64 -S OPEN,2 -F exit=-eacces -F auid!=4294967295 -F a1&0100 -C uid!=obj_uid -k a -k b": "",
		exit + "-F key=k -F dir=/etc/":          "",
		"-a never,exclude -F msgtype=CWD":       "",
		"-a never,filesystem -F fstype=tracefs": "",
		"-a always,io_uring -S openat -k k":     "",

		exit + "-F arch=b32 -S accept": "needs an arm64 node",
		exit + "-F arch=aarch64":       "needs an arm64 node",
		exit + "-S setxattrat":         "needs a newer audit",

		exit + "-F arch=x64":                  "not an architecture",
		exit + "-F success=yes":               "1 or 0",
		exit + "-F msgtype=CWD":               "belongs on the list exclude or user",
		exit + "-F arch=b64 -S stat64":        "not a system call",
		exit + "-S 4000":                      "too high",
		exit + "-F exit=-EACCESS":             "not the name of an error",
		exit + "-F uid&1":                     "takes = or",
		exit + "-F uid=unset":                 "only auid",
		exit + "-F auid>=unset":               "compared with = or !=",
		exit + "-F auid=>1000":                "neither an ID nor",
		exit + "-F a0=1_0":                    "not a number",
		exit + "-F saddr_fam=inet":            "address family",
		exit + "-F path=/etc/":                "does not end in",
		exit + "-F path=/a>=b":                "more than one operator",
		exit + "-F path=/a -F dir=/b":         "only one path",
		exit + "-F exe=/a -F exe=/b":          "only one exe",
		exit + "-F uid=0 -k k":                "a key must come after",
		exit + "-k k -S open":                 "a key must come after",
		exit + "-S open -p r":                 "-p belongs after",
		exit + "-C uid=gid":                   "two different user IDs",
		"-w /a -k uid>=1000":                  "holds an operator",
		"-w /a -F arch=b64":                   "cannot follow -w",
		"-a always,user -C uid=euid":          "-C belongs on the list exit",
		"-a never,exclude -F msgtype=SYSCAL":  "not a record type",
		"-a never,filesystem -F fstype=tmpfs": "not a filesystem",
		"--backlog_wait_time 600001":          "ten minutes",
		"-w /a" + strings.Repeat(" -k "+strings.Repeat("k", 128), 2): "keys together",
	} {
		rule, err := Parse(line)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		got := ""
		if needs, err := rule.Loadable(); err != nil {
			got = err.Error()
		} else if needs != "" {
			got = "needs " + needs
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestDirs(t *testing.T) {
	for line, want := range map[string][]string{
		"-w /a/b/":   {"/a"},
		`-w /a\ b/c`: {"/a b"},
		"-a always,exit -F dir=/a/b -F exe=/c/d -F key=/e/f": {"/a/b", "/c"},
		"-a always,exit -S open":                             nil,
	} {
		if rule, err := Parse(line); err != nil || !slices.Equal(rule.Dirs(), want) {
			t.Errorf("%q: got %q, %v", line, rule.Dirs(), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`-w /a\ b -pwa -k x`)
	f.Add("-a always,exit -F arch=b64 -S execve -F auid>=1 -C uid!=euid")
	f.Add("--backlog_wait_time=1")
	f.Fuzz(func(t *testing.T, line string) {
		rule, err := Parse(line)
		if err != nil || len(rule.String()) > maxLine {
			return
		}
		_, _ = rule.Loadable() // must not panic
		if again, err := Parse(rule.String()); err != nil || !slices.Equal(again, rule) {
			t.Errorf("%q is written as %q, which reads as %q, %v", line, rule, again, err)
		}
	})
}
