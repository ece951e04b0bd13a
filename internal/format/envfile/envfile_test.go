package envfile

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const awkward = "a \"b\" 'c' $HOME `id` \\ %h #x\n;y\\\nz "

func TestTheShellReadsValuesBack(t *testing.T) {
	content, display := Encode([]Var{{Name: "A", Value: awkward, Display: "hidden"}})
	got, err := exec.Command("sh", "-c", string(content)+`printf %s "$A"`).Output()
	if err != nil || string(got) != awkward {
		t.Errorf("got %q, %v", got, err)
	}
	if string(display) != "A=\"hidden\"\n" {
		t.Errorf("display is %q", display)
	}
}

func TestParse(t *testing.T) {
	got := Parse([]byte("# c=1\n; d=2\nnonsense\n A = one \"two\"  \r\nB='x\\y' \"z\"\nC=a\\\nb\\ \nD=\nE=\"open"))
	want := []Var{{Name: "A", Value: `one "two"`}, {Name: "B", Value: `x\yz`}, {Name: "C", Value: "ab "}, {Name: "D"}, {Name: "E", Value: "open"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(awkward)
	f.Fuzz(func(t *testing.T, value string) {
		if n := len(Parse([]byte(value))); n > strings.Count(value, "=") {
			t.Errorf("%d variables in %q", n, value)
		}
		want := []Var{{Name: "A", Value: value}, {Name: "B", Value: "b"}}
		content, _ := Encode(want)
		if diff := cmp.Diff(want, Parse(content)); diff != "" {
			t.Error(diff)
		}
	})
}
