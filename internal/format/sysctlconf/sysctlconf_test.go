package sysctlconf

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestSpellings(t *testing.T) {
	for _, key := range []string{"net.ipv4.conf.eth0/100.forwarding", "net/ipv4/conf/eth0.100/forwarding", "/net//ipv4/conf/eth0.100/forwarding"} {
		if got := Canonical(key); got != "net.ipv4.conf.eth0/100.forwarding" {
			t.Errorf("Canonical(%q) = %q", key, got)
		}
		if got := Path(key); got != "net/ipv4/conf/eth0.100/forwarding" {
			t.Errorf("Path(%q) = %q", key, got)
		}
	}
}

func TestParse(t *testing.T) {
	got := Parse("f", []byte("# a=1\n ; b=2\n\nnot a setting\n a/b =  1\t 2 \r\n-c.d=x=#y\n-e.f\n=3"))
	want := []Setting{
		{Key: "a.b", Value: "1 2", File: "f", Line: 5},
		{Key: "c.d", Value: "x=#y", File: "f", Line: 6},
		{Key: "e.f", Exclude: true, File: "f", Line: 7},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWinner(t *testing.T) {
	const etc, run, usr = "/etc/sysctl.d/", "/run/sysctl.d/", "/usr/lib/sysctl.d/"
	type files = map[string]string
	for name, tt := range map[string]struct {
		files files
		want  string
	}{
		"nobody":                    {files{etc + "1.conf": "a.b.d=1"}, ""},
		"the last line":             {files{etc + "1.conf": "a.b.c=1\na/b/c=2"}, etc + "1.conf:2=2"},
		"the name, not the place":   {files{etc + "99.conf": "a.b.c=1", usr + "base.conf": "a.b.c=2"}, usr + "base.conf:1=2"},
		"bytes, not numbers":        {files{etc + "100.conf": "a.b.c=1", etc + "99.conf": "a.b.c=2"}, etc + "99.conf:1=2"},
		"etc shadows run":           {files{etc + "1.conf": "a.b.c=1", run + "1.conf": "a.b.c=2"}, etc + "1.conf:1=1"},
		"an empty file shadows":     {files{run + "1.conf": "", usr + "1.conf": "a.b.c=2"}, ""},
		"hidden files do not count": {files{etc + ".1.conf": "a.b.c=1"}, ""},
		"a name beats a later glob": {files{etc + "1.conf": "a.b.c=1", etc + "2.conf": "a.*.c=2"}, etc + "1.conf:1=1"},
		"the last glob":             {files{etc + "1.conf": "a.*.c=1\na/[!x]/?=2"}, etc + "1.conf:2=2"},
		"a glob given a new value":  {files{etc + "1.conf": "a.*.c=1\na.b.*=2\na.*.c=3"}, etc + "1.conf:3=3"},
		"a glob merely repeated":    {files{etc + "1.conf": "a.*.c=1\na.b.*=2\na.*.c=1"}, etc + "1.conf:2=2"},
		"a star is one element":     {files{etc + "1.conf": "a.*=1"}, ""},
		"an excluded key":           {files{etc + "1.conf": "-a.b.c\na.*.c=1"}, ""},
	} {
		got := ""
		var node nodefiles.List
		for name, content := range tt.files {
			node = append(node, facts.File{Path: name, Content: []byte(content)})
		}
		if s, ok := Load(node).Winner("a.b.c"); ok {
			got = fmt.Sprintf("%s:%d=%s", s.File, s.Line, s.Value)
		}
		if got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a.b = 1\n-c/d.e=2 3\n-f.g\nh.*.[!i]=4")
	f.Fuzz(func(t *testing.T, content string) {
		c := Load(nodefiles.List{{Path: File, Content: []byte(content)}})
		for _, s := range Parse(File, []byte(content)) {
			if s.Key == "" || s.Value != charset.Collapse(s.Value) || s.Exclude && s.Value != "" {
				t.Errorf("malformed setting %+v", s)
			}
			if winner, ok := c.Winner(s.Key); ok && winner.Exclude {
				t.Errorf("an exclusion wins %q", s.Key)
			}
		}
	})
}
