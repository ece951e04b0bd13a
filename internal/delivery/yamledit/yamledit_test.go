package yamledit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

func parse(t testing.TB, text string) *Document {
	t.Helper()
	doc, problem := Parse([]byte(text), 1)
	if problem != nil {
		t.Fatalf("%v in\n%s", problem, text)
	}
	return doc
}

func TestOnlyTheChangeIsWritten(t *testing.T) {
	appendTo := func(keys ...string) func(*Node) { return func(n *Node) { n.Get(keys...).Append(Text("new")) } }
	for name, c := range map[string]struct {
		in   string
		edit func(root *Node)
		want string
	}{
		"odd spacing and comments": {
			"# top\na:    'x'   # why\n\nlist:  \n\n      - one\n      # between\n      - two\n      # after\nb: \"y\"\n", appendTo("list"),
			"# top\na:    'x'   # why\n\nlist:  \n\n      - one\n      # between\n      - two\n      - new\n      # after\nb: \"y\"\n"},
		"a script that ends in a comment": {
			"list:\n- |\n  run\n  # of the script\n# of the list\n", appendTo("list"),
			"list:\n- |\n  run\n  # of the script\n- new\n# of the list\n"},
		"CRLF, and no last line end": {"list:\r\n- one", appendTo("list"), "list:\r\n- one\r\n- new\r\n"},
		"markers":                    {"--- # a\nlist:\n- one\n...\n", appendTo("list"), "--- # a\nlist:\n- one\n- new\n...\n"},
		"a dash on its own line":     {"list:\n-\n  a: 1\n", appendTo("list"), "list:\n-\n  a: 1\n- new\n"},
		"brackets":                   {"a:  1\nlist: [] # none\n", appendTo("list"), "a:  1\nlist: # none\n- new\n"},
		"variables in brackets":      {"a: [${A}, '${B:=[x]}']\nlist: [${C}]\n", appendTo("list"), "a: [${A}, '${B:=[x]}']\nlist:\n- ${C}\n- new\n"},
		"JSON":                       {`{"list": ["on"], "n": 1}`, appendTo("list"), "\"list\":\n- \"on\"\n- new\n\"n\": 1\n"},
		"an alias":                   {"a: &l [x]\nlist: *l\nc: *l\n", appendTo("list"), "a: &l [x]\nlist:\n- x\n- new\nc: *l\n"},
		"an anchor":                  {"list: &l\n- x\nc: *l\nd:  1\n", appendTo("list"), "list: &l\n- x\n- new\nc:\n- x\nd:  1\n"},
		"a merge key": {
			"base: &b\n  list: [x]\nm:\n  <<: *b\n  own: 1 # mine\n", appendTo("m", "list"),
			"base: &b\n  list: [x]\nm:\n  own: 1 # mine\n  list:\n  - x\n  - new\n"},
		"first in a list": {
			"list:\n# of one\n- one\n", func(n *Node) { n.Get("list").Insert(0, Text("yes")) }, "list:\n- \"yes\"\n# of one\n- one\n"},
		"a key without a value": {
			"list:\n  # - old\nb: 1\n", func(n *Node) { n.Set("list", List(Text("0644"))) }, "list:\n- \"0644\"\n  # - old\nb: 1\n"},
		"a removed anchor": {
			"list:\n# kept\n- &x {a: 1}\n- two\nb: *x\n", func(n *Node) { n.Items("list")[0].Remove() }, "list:\n# kept\n- two\nb:\n  a: 1\n"},
		"the key behind a dash": {
			"- a: 1\n  b: 2\n-  c: 3\n", func(n *Node) { n.Items()[0].Get("a").Remove() }, "- b: 2\n-  c: 3\n"},
		"a block with spaces at the ends of its lines": {
			"text: |-\n    one  \n    two\nb: 1\n", func(n *Node) { n.Get("text").SetText("one  \nthree") }, "text: |-\n    one  \n    three\nb: 1\n"},
		"a layout that defeats the editor": {
			"# top\n? list\n: - one\n", appendTo("list"), "# top\nlist:\n- one\n- new\n"},
	} {
		t.Run(name, func(t *testing.T) {
			doc := parse(t, c.in)
			c.edit(doc.Root)
			got, err := doc.Bytes()
			if diff := cmp.Diff(c.want, string(got)); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestBadDocumentsAreNamed(t *testing.T) {
	laughs := "a: &a [x, x, x, x, x, x, x, x]\n"
	for _, name := range "bcdefghij" {
		laughs += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 8) + "]\n"
	}
	for text, want := range map[string]string{
		laughs:             "aliases expand",
		"{a: 1}\n{b: 2}\n": "",
		"a: &a [*a]\n":     "aliases expand",
		"a: 1\n\tb: 2\n":   "tab",
		"a: 1\nb: 'open\n": "never closed",
	} {
		if _, problem := Parse([]byte(text), 100); problem == nil || !strings.Contains(problem.Message, want) || problem.Line < 100 {
			t.Errorf("%q gives %+v, want %q", text, problem, want)
		}
	}
}

func TestSplitKeepsEveryByte(t *testing.T) {
	want := []string{"# head\n", "---\r\na: |\n  ---\n----: 1\n...\n", "b: 2\n", "--- {}"}
	var got []string
	var lines []int
	for line, text := range Split([]byte(strings.Join(want, ""))) {
		got, lines = append(got, string(text)), append(lines, line)
	}
	if !slices.Equal(got, want) || !slices.Equal(lines, []int{1, 2, 7, 8}) {
		t.Errorf("got %q at %v", got, lines)
	}
}

// FuzzEdit holds an edit against the same edit of the library's own values.
func FuzzEdit(f *testing.F) {
	for i, seed := range []string{
		"a: &x\n- 1\n- b: |+\n    t\n\nc: *x\n", "m: &m {l: [1]}\nn:\n  <<: *m\n  k:\n  - - 1\n    - 2\n", "- a: 1\n  l:\n  - >\n    x\n  # c\n", "l:\r\n- 'a\r\n  # b'\r\n",
	} {
		f.Add(seed, uint8(i), i%2 == 0)
		f.Add(seed, uint8(i+1), i%2 == 1)
	}
	f.Fuzz(func(t *testing.T, text string, pick uint8, remove bool) {
		doc, problem := Parse([]byte(text), 1)
		if problem != nil || len(doc.Root.Items()) == 0 {
			return
		}
		lists := slices.DeleteFunc(slices.Collect(doc.Root.All()), func(n *Node) bool { return !n.IsList() || len(n.Items()) == 0 })
		if len(lists) == 0 {
			return
		}
		if list := lists[int(pick)%len(lists)]; remove {
			list.Items()[0].Remove()
		} else {
			list.Append(Map().Set("added", Text("two\nlines\n")))
		}
		got, err := doc.Bytes()
		if err != nil {
			return // it said so, which is all that some YAML allows
		}
		plain, _ := doc.Root.Clone().YAML()
		var fromEdit, fromValues any
		if bytes.Contains(got, []byte("${")) || yaml.Unmarshal([]byte(plain), &fromValues) != nil || yaml.Unmarshal(got, &fromEdit) != nil {
			return // variables and repeated keys are beyond the library
		}
		if _, err := json.Marshal(fromEdit); err != nil {
			return // no manifest has a NaN, or a key that is not text
		}
		if diff := cmp.Diff(fromValues, fromEdit); diff != "" {
			t.Errorf("%q became %q:\n%s", text, got, diff)
		}
	})
}
