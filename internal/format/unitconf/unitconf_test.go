package unitconf

import (
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func FuzzCommand(f *testing.F) {
	f.Add("[Service]\nEnvironment=\"A=x y\" B=z\nEnvironmentFile=-/env\nExecStart=/bin/old \\\n $A ${B}\n")
	root := tree.New(f.TempDir())
	f.Fuzz(func(t *testing.T, unit string) {
		s := Parse(facts.File{Path: "unit", Content: []byte(unit)}, facts.File{Path: "last", Content: []byte(
			"[Service]\nEnvironment=\nEnvironmentFile=\nEnvironment=A=lost B=2\nEnvironmentFile=-/env\nExecStart=/bin/new $A -b=${B} $C\n")})
		got := s.Command(s.Environment(root, facts.File{Path: "/env", Content: []byte(`A="-a 1"`)}))
		if want := []Value{{"/bin/new", "last"}, {"-a", "/env"}, {"1", "/env"}, {"-b=2", "last"}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestTimespan(t *testing.T) {
	for text, want := range map[string]float64{"300": 300, "5min": 300, "1h 30 m": 5400, "1.5s500ms": 2, "2w": 1209600} {
		if got, ok := Timespan(text); !ok || got != want {
			t.Errorf("%q: got %v, %t", text, got, ok)
		}
	}
	for _, text := range []string{"", "soon", "5 lightyears", "-1", "1,5"} {
		if got, ok := Timespan(text); ok {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestDropInsOfOneName(t *testing.T) {
	const etc, usr = "/etc/systemd/system/", "/usr/lib/systemd/system/"
	want := []string{usr + "a-b.service", etc + "a-.service.d/1.conf", usr + "a-b.service.d/2.conf", etc + "a-b.service.d/3.conf", etc + "service.d/4.conf"}
	hidden := []string{usr + "a-b.service.d/1.conf", etc + "service.d/2.conf", etc + "a-.service.d/3.conf", usr + "service.d/4.conf"}
	var node nodefiles.List
	for _, name := range slices.Concat(want, hidden) {
		node = append(node, facts.File{Path: name})
	}
	if got := Parse(Files(node, "a-b.service")...).Files; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
