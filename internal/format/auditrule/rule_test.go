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
		if again, err := Parse(rule.String()); err != nil || !slices.Equal(again, rule) {
			t.Errorf("%q is written as %q, which reads as %q, %v", line, rule, again, err)
		}
	})
}
