//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/hardening"
)

func auditJudge() judge {
	return judge{
		inputs: auditRules(1000),
		// A node loads rules from a file, whose lines auditctl splits in its own way. Its reasons then go to
		// syslog, so a refused rule is given again to get them.
		command: `auditctl -D; printf '%s\n' "$input" >/run/rule; auditctl -R /run/rule || { auditctl $input; false; }`,
		validate: func(rule string) diag.Problems {
			return featuretest.Render(hardening.Audit{Enabled: true, Rules: []string{rule}}.Render, feature.Input{}).Problems
		},
		caveat:  "this rule needs",
		reasons: onlyWeRefuseRules,
	}
}

// onlyWeRefuseRules says why, by a part of the error.
var onlyWeRefuseRules = map[string]string{
	"is not a number":          "auditctl reads up to the first wrong character, or takes the value for 0",
	"not the number of an":     "auditctl reads up to the first wrong character, or takes the value for 0",
	"neither an ID nor":        "auditctl reads up to the first wrong character, or takes the value for 0",
	"has a wildcard":           "audit takes a wildcard as plain text",
	"root directory":           "a watch on everything floods the log",
	"cannot follow -w":         "a watch stands for its own system calls",
	"architecture of a node":   "no node has that architecture",
	"is not an audit field":    "a field is written in lower case, as auditctl lists it",
	"the field key takes":      "a key is a label, and matches nothing",
	"more than one operator":   "no SELinux label holds an operator",
	"is not a list of system ": "an empty name is a typing mistake",
}

// auditField has values that are right for a field, and values that are wrong or nearly so. The users and
// directories all exist in the guest, since validate cannot know which do.
type auditField struct{ names, list, good, doubtful string }

var auditFields = []auditField{
	{"uid euid suid fsuid obj_uid", "exit", "0 1000 root 0x10", "-1 unset 4294967295 1x >5"},
	{"auid loginuid", "exit", "0 1000 root unset -1 4294967295", "1e3 =0"},
	{"gid egid sgid fsgid obj_gid", "exit", "0 100 root", "-1 4294967295 -2"},
	{"a0 a1 a2 a3", "exit", "0 0x80 0100 -100 0xffffffffffffff9c", "O_CREAT 1_0 +1"},
	{"pid ppid pers devmajor devminor inode", "exit", "1 8 0x10", "-1 init 1.5"},
	{"success", "exit", "0 1", "yes no true 2"},
	{"exit", "exit", "-EACCES -eperm EEXIST -13 0", "-EACCESS denied --EPERM"},
	{"sessionid", "exit", "3 unset -1", "none"},
	{"saddr_fam", "exit", "2 10 45", "46 inet AF_INET"},
	{"filetype", "exit", "file dir SOCKET character", "directory regular 1"},
	{"perm", "exit", "r wa x RWXA", "rwxaa z read"},
	{"path", "exit", "/etc/passwd /etc/absent", "/etc/ etc/passwd /etc/*.conf /etc/.. /etc/a>=b"},
	{"dir", "exit", "/etc /etc/", "etc /"},
	{"exe", "exit", "/usr/bin/true /usr/bin/absent", "true /usr/bin/"},
	{"arch", "exit", "b64 b32 x86_64 i686 B64", "x64 amd64 arm64 aarch64 64 0xc000003e s390x"},
	{"subj_user subj_role subj_type subj_sen subj_clr", "exit", "system_u s0", "a!=b"},
	{"obj_user obj_role obj_type obj_lev_low obj_lev_high", "exit", "etc_t s0", "a<=b"},
	{"key", "exit", "k a=b", "a>=b " + strings.Repeat("k", 256) + " " + strings.Repeat("k", 257)},
	{"msgtype", "exclude", "CWD user_login 1305 UNKNOWN[1420]", "CWDD AUDIT_CWD -1"},
	{"msgtype", "user", "USER_AUTH 1100", "LOGON"},
	{"fstype", "filesystem", "tracefs debugfs 0x74726163", "tmpfs cgroup2"},
	{"uid user UID syscall", "exit", "0", "0"},
}

type ruleSource struct {
	*rand.Rand
	// care makes doubtful choices that many times rarer. A rule with one mistake says more than one with three.
	care int
}

func (s ruleSource) pick(words string) string {
	list := strings.Fields(words)
	return list[s.IntN(len(list))]
}

// mostly picks from good, and one time in n from doubtful.
func (s ruleSource) mostly(good string, n int, doubtful string) string {
	if s.IntN(n*s.care) == 0 {
		return s.pick(doubtful)
	}
	return s.pick(good)
}

func (s ruleSource) field(f auditField) string {
	return "-F " + s.pick(f.names) + s.mostly("=", 3, "!= != < <= > >= & &=") + s.mostly(f.good, 4, f.doubtful)
}

func (s ruleSource) anyField() auditField { return auditFields[s.IntN(len(auditFields))] }

func (s ruleSource) rule() string {
	f := s.anyField()
	var options []string
	add := func(oneIn int, option string) {
		if s.IntN(oneIn) == 0 {
			options = append(options, option)
		}
	}
	var start string
	switch kind := s.IntN(20); {
	case kind == 0:
		return s.pick("-b -r --backlog_wait_time") + " " + s.pick("8192 60000 0 -1 many 700000")
	case kind < 4:
		start = "-w " + s.mostly(`/etc /etc/ /etc/passwd /etc/absent`, 4, "etc /etc/*.conf /etc/"+strings.Repeat("n", 256))
		add(1, "-p "+s.mostly("wa r x rwxa", 5, "z rwxaw"))
		add(3, s.field(f))
		add(12, "-S open")
	default:
		list := s.mostly(f.list, 4, "exit task user exclude filesystem io_uring")
		start = s.mostly("-a", 6, "-A") + " " + s.mostly("always,"+list+" never,"+list+" "+list+",always", 25, "always,entry possible,exit "+list)
		if list == "exit" || list == "io_uring" || s.IntN(16) == 0 {
			add(2, "-F arch="+s.pick("b64 b32"))
			add(2, "-S "+s.mostly("openat connect openat,unlinkat all", 3, "execve OPEN 59 accept stat64 newfstatat opne 5000 setxattrat open,,close"))
		}
		add(1, s.field(f))
		add(4, s.field(s.anyField()))
		add(10, "-C "+s.pick("uid auid obj_uid gid")+s.mostly("= !=", 6, ">")+s.pick("euid loginuid uid egid"))
		add(10, "-p wa")
	}
	add(4, "-k "+s.mostly("key", 8, strings.Repeat("k", 200)))
	add(12, "-k "+s.mostly("other", 3, strings.Repeat("k", 200)))
	if s.IntN(8) == 0 {
		s.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	}
	return strings.Join(append([]string{start}, options...), " ")
}

// auditRules returns n different rules, the same ones each time.
func auditRules(n int) []string {
	random := rand.New(rand.NewPCG(1, 1))
	rules := []string{
		"-a always,exit -F arch=x64 -S execve", "-a always,exit -S openat -F success=yes", "-a always,exit -F msgtype=CWD",
	}
	for len(rules) < n {
		source := ruleSource{random, 1 + random.IntN(4)}
		if rule := source.rule(); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}
