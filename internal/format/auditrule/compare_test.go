package auditrule

import "testing"

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		written, listed string
		same            bool
	}{
		{"-w /etc/ssh/", "-w /etc/ssh -p rwxa", true},
		{`-w /a\ b -p W -k x -k y`, "-w /a b -p w -k x -k y", true},
		{"-a exit,always -F dir=/etc -F perm=aw -k k", "-w /etc -p wa -k k", true},
		{"-a never,exit -F dir=/etc -F perm=w", "-w /etc -p w", true},
		{"-a always,exit -F arch=x86_64 -S unlink -S open -F exit=-13 -F auid!=unset", "-a always,exit -F arch=b64 -S open,unlink -F exit=-EACCES -F auid!=-1", true},
		{"-A always,exit -F loginuid!=4294967295 -F uid=root -C euid!=uid -F a0=16", "-a always,exit -S all -F auid!=-1 -F uid=0 -C uid!=euid -F a0=0x10", true},
		{"-a always,exit -F arch=b64 -F path=/bin/su -F perm=x", "-a always,exit -F arch=b64 -S execve,execveat -F path=/bin/su -F perm=x", true},
		{"-a always,exit -F arch=b64 -S 59", "-a always,exit -F arch=b64 -S execve", true},
		{"-a always,exit -F arch=b32 -S execve", "-a always,exit -F arch=b64 -S execve", false},
		{"-a always,exit -S execve,execveat", "-a always,exit -S execve", false},
		{"-a always,exit -S execve", "-a never,exit -S execve", false},
		{"-a always,exit -S execve", "-a always,exit -S execve -F uid=0", false},
		{"-w /etc -p wa -k 1", "-w /etc -p wa -k one", false},
		{"-w /etc -p wa", "-w /etc -p w", false},
	} {
		written, err := Parse(c.written)
		if err != nil {
			t.Fatal(err)
		}
		if missing, _ := Compare([]Rule{written}, ParseListing([]string{c.listed})); (len(missing) == 0) != c.same {
			t.Errorf("%q against %q: the same should be %v", c.written, c.listed, c.same)
		}
	}
}

func FuzzListing(f *testing.F) {
	f.Add("-a always,exit -F arch=b64 -S execve -F auid>=1000 -C uid!=euid -k x")
	f.Add(`-w /a\ b -p`)
	f.Fuzz(func(t *testing.T, line string) {
		rules := ParseListing([]string{line})
		if missing, discarding := Compare(rules, rules); len(missing)+len(discarding) > 0 {
			t.Errorf("%q differs from itself", line)
		}
	})
}
