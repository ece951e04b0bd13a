package yamldoc

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

type sample struct {
	Name    string                     `json:"name"`
	Mode    string                     `json:"mode" enum:"fast,safe"`
	Count   int                        `json:"count"`
	Enabled *bool                      `json:"enabled"`
	Labels  map[string]string          `json:"labels"`
	Rules   []string                   `json:"rules"`
	Taints  []spec.Taint               `json:"taints"`
	Hosts   map[string]host            `json:"hosts"`
	Login   *login                     `json:"login"`
	Extra   map[string]json.RawMessage `json:"extra"`
}

type host struct {
	Endpoint string  `json:"endpoint" required:"true"`
	Logins   []login `json:"logins"`
}

type login struct {
	User     string      `json:"user"`
	Password spec.Secret `json:"password"`
}

// load layers and decodes files named a, b and so on.
func load(files ...string) (got sample, problems diag.Problems) {
	var layers []*Node
	for i, text := range files {
		doc, ps := Parse(string(rune('a'+i)), []byte(text))
		if problems = append(problems, ps...); doc == nil {
			return got, problems
		}
		layers = append(layers, doc)
	}
	if doc := Merge(reflect.TypeFor[sample](), layers...); doc.IsSet() {
		ps, _ := Decode(doc, &got)
		problems = append(problems, ps...)
	}
	return got, problems
}

func show(problems diag.Problems) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

func wantSample(t *testing.T, want sample, files ...string) {
	t.Helper()
	got, problems := load(files...)
	if len(problems) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("%q\ngot:\n%swant:\n%s%s", files, Marshal(Encode(got)), Marshal(Encode(want)), show(problems))
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: a/é😀\nlabels:\n  k: v\nrules:\n  - |\n    one\n    two\n"
	want := sample{Name: "a/é😀", Labels: map[string]string{"k": "v"}, Rules: []string{"one\ntwo\n"}}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	var utf32 []byte
	for _, r := range "\ufeff" + clean {
		utf32 = binary.LittleEndian.AppendUint32(utf32, uint32(r))
	}
	const indentedJSON = "{\n\t\"name\"\n\t:\t\"a\\/\\u00e9\\ud83d\\ude00\",\n\t\"labels\":{\"k\":\"v\"},\"count\":null,\n\t\"rules\": [\"one\\ntwo\\n\"]\n}"
	for name, text := range map[string]string{
		"clean":             clean,
		"BOM":               "\ufeff" + clean,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"Ctrl-Z":            crlf + "\x1a",
		"UTF-16LE":          inUTF16(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":          inUTF16(binary.BigEndian, "\ufeff"+clean),
		"UTF-16LE, no BOM":  inUTF16(binary.LittleEndian, clean),
		"UTF-16BE, no BOM":  inUTF16(binary.BigEndian, clean),
		"UTF-32":            string(utf32),
		"markers":           "--- \n" + clean + "...\n",
		"directive":         "%YAML 1.2\n---\n" + clean,
		"empty documents":   "---\n# nothing\n---\n" + clean + "---\n...\n",
		"trailing spaces":   strings.Replace(clean, "\n", " \t\n", 3),
		"tab on empty line": "\t\n\t# comment\n" + strings.Replace(clean, "labels:\n", "labels:\n\t\n", 1),
		"merge keys":        "x-a: &a {k: v}\nx-b: &b {k: lost}\n" + strings.Replace(clean, "k: v", "<<: [*a, *b]", 1),
		"own key wins":      "x-a: &a {k: lost}\n" + strings.Replace(clean, "k: v", "k: v\n  <<: *a", 1),
		"JSON":              indentedJSON,
		"JSON below a #":    "# why\n---\n" + indentedJSON,
		"JSON in UTF-16":    inUTF16(binary.LittleEndian, "\ufeff"+indentedJSON),
		"trailing comma":    `{"name": "a/é😀", "labels": {"k": "v",}, "rules": ["one\ntwo\n"],}`,
	} {
		t.Run(name, func(t *testing.T) { wantSample(t, want, text) })
	}
}

func TestOnlyABlockScalarKeepsTheTabsOfABlankLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: |\n  a\n  \t\n  \t# b\n":                           "a\n\t\n\t# b\n",
		"name: |2\n   a\n  \t\n":                                  " a\n\t\n",
		"name: |\n  a\n \t\n  b\n":                                "a\n\nb\n",
		"name: |\n  a\nx-a:\n  \t\n# c\n":                         "a\n",
		"name:\n  |\n  a\n  \t\n":                                 "a\n\t\n",
		"%YAML 1.2\n---\nname: |\n  a\tb\n  \tc\n  \t\n  \t# d\n": "a\tb\n\tc\n\t\n\t# d\n",
		"%YAML 1.2 # why\n---\nname:\n  |\n  a\n  \t\n":           "a\n\t\n",
	} {
		wantSample(t, sample{Name: want}, text)
	}
}

// The values are those that release 1 read.
func TestAFoldedScalarMayBeginWithLinesOfTabs(t *testing.T) {
	for text, want := range map[string]string{
		">\n\t\n\t\t\n      a\n      b\n":  "\n\na b\n",
		">-\n    \t\n      a\n":            "\na",
		">2\n    \t\n      a\n":            "\na\n",
		">2-\n    \t\n    \t\t\n      a\n": "\n\na",
	} {
		wantSample(t, sample{Hosts: map[string]host{"h": {Endpoint: "e", Logins: []login{{Password: spec.NewSecret(want)}}}}}, "hosts:\n h:\n  endpoint: e\n  logins:\n  - password: "+text)
	}
}

func TestScalars(t *testing.T) {
	for _, text := range []string{"1.10", "010", "no", "true", "0x1F", "1e3", "2024-01-02", "12:30", ".inf", "100%", "$HOME"} {
		wantSample(t, sample{Name: text, Labels: map[string]string{text: text}, Login: &login{Password: spec.NewSecret(text)}},
			fmt.Sprintf("name: %s\nlabels:\n  %[1]s: %[1]s\nlogin:\n  password: %[1]s", text))
	}
	for _, text := range []string{"1000", `"1000"`, "1_000", "1e3", "1000.0", "0x3e8"} {
		wantSample(t, sample{Count: 1000}, "count: "+text)
	}
	for text, want := range map[string]bool{"True": true, "yes": true, `"false"`: false, "OFF": false} {
		wantSample(t, sample{Enabled: &want}, "enabled: "+text)
	}
	wantSample(t, sample{Extra: map[string]json.RawMessage{"a": []byte(`{"b":[1.10,16,"010","no",true,"1"],"z":0.5}`)}},
		`extra: {a: {z: .5, gone: null, b: [1.10, 0x10, 010, no, True, "1"]}}`)
	wantSample(t, sample{Taints: []spec.Taint{{Key: "a", Value: "b", Effect: "E"}, {Key: "c", Value: "true", Effect: "F"}}},
		"taints: [a=b:E, {key: c, value: true, effect: F}]")
}

func TestLayers(t *testing.T) {
	const base = "name: a\nlabels: {x: 1, y: 2}\nrules: [r, s]\nlogin: {user: u, password: {file: /p}}\nextra: {e: {f: 1, g: 2}}"
	for layer, change := range map[string]func(*sample){
		"":                         func(*sample) {},
		"name:\nlabels:\nrules:":   func(*sample) {},
		"labels: {}":               func(*sample) {},
		"name: b":                  func(s *sample) { s.Name = "b" },
		"labels: {x: 3, z: 4}":     func(s *sample) { s.Labels["x"], s.Labels["z"] = "3", "4" },
		"labels: {x: ~}":           func(s *sample) { delete(s.Labels, "x") },
		"labels: null":             func(s *sample) { s.Labels = nil },
		"rules: [t]":               func(s *sample) { s.Rules = []string{"t"} },
		"rules: []":                func(s *sample) { s.Rules = []string{} },
		"login: {password: p}":     func(s *sample) { s.Login.Password = spec.NewSecret("p") },
		"login: null":              func(s *sample) { s.Login = nil },
		"extra: {e: {f: ~, h: 3}}": func(s *sample) { s.Extra["e"] = []byte(`{"g":2,"h":3}`) },
	} {
		want, _ := load(base)
		change(&want)
		wantSample(t, want, base, layer)
	}
	wantSample(t, sample{Labels: map[string]string{"c": "3"}}, "labels: {a: 1}", "labels: ~", "labels: {c: 3}")
	wantSample(t, sample{Login: &login{Password: spec.Secret{File: "/p"}}}, "login: {password: {path: /q}}", "login: {password: {file: /p}}")
	// A layer that changes one use of an anchor must not change the other.
	wantSample(t, sample{Hosts: map[string]host{"a": {Endpoint: "new"}, "b": {Endpoint: "e"}}},
		"hosts: {a: &h {endpoint: e}, b: *h}", "hosts: {a: {endpoint: new}}")
}

func TestEveryErrorInOnePass(t *testing.T) {
	got, problems := load("nmae: x\ncount: many\nrules: [a, {b: c}, d]\nhosts:\n  h: {}\n  i:\n    endpiont: e\n", "mode: fats\nuser: u\nlabls: null\nname: kept")
	const want = `a:1:1: unknown key "nmae"
  hint: did you mean "name"?
a:2:8: count: expected a whole number, found text
  hint: write digits only, without a unit or separators
a:3:12: rules[1]: expected text, found a map
  hint: put text in quotes if it starts with a bracket or holds ": "
a:5:3: hosts.h: the required key "endpoint" is missing
a:7:5: hosts.i: unknown key "endpiont"
  hint: did you mean "endpoint"?
b:1:7: mode: "fats" is not a valid value
  hint: did you mean "fast"?
b:2:1: unknown key "user"
  hint: "user" belongs under hosts.NAME.logins[] or under login; check the indentation
b:3:1: unknown key "labls"
  hint: did you mean "labels"?`
	if show(problems) != want {
		t.Errorf("got:\n%s\nwant:\n%s", show(problems), want)
	}
	if got.Name != "kept" || !reflect.DeepEqual(got.Rules, []string{"a", "", "d"}) {
		t.Errorf("what did decode is not kept in place: %+v", got)
	}
}

func TestCausesAreNamed(t *testing.T) {
	for _, tc := range []struct{ text, place, cause string }{
		{"name: a\nlabels:\n\tk: v", "a:3:1", "a tab"},
		{"labels:\n  a: b\n\tk: v", "a:3:1", "a tab"},
		{"name: a\ncount: 1\nname: b", "a:3:1", "line 1 and again on line 3"},
		{"{\"name\": \"a\",\n \"name\": \"b\"}", "a:2:2", "line 1 and again on line 2"},
		{"name: a\n---\nname: b", "a:3:1", "second YAML document"},
		{"- name: a", "a:1:1", "found a list"},
		{"name: a\nlabels:\n    a: b\n    c: d\n  e: f\ncount: 1", "a:5:3", "indentation"},
		{"name: a\nlabels:\n  a: b\n  - c\n", "a:3:3", "a later one of the same block"},
		{"name: 'a\nmode: fast\n", "a:1:1", "never closed"},
		{"name: a\n  count: 1", "a:2:3", "a key cannot start here"},
		{"count: 1\nname: 'a\nmode: fast\n", "a:2:1", "never closed"},
		{"count: 1\nrules: [a, b\nmode: fast\n", "a:2:1", "closing bracket"},
		{"count: 1\nname:a\nmode: fast\n", "a:2:1", "space after the colon"},
		{"count: 1\nname: \"C:\\dir\"", "a:2:1", "backslash"},
		{"count: 1\nname: *.example.com", "a:2:1", "single quotes"},
		{"count: 1\n<<<<<<< HEAD\nname: a\n", "a:2:1", "conflict"},
		{"labels:\n\u00a0\u00a0k: v", "a:2:1", "non-breaking"},
		{"name:\u00a0a\ncount: 1", "a:1:6", "non-breaking"},
		{"count: 1\nname:\u00a0a\nmode: fast", "a:2:6", "non-breaking"},
		{"name: caf\xe9", "a:1:10", "Windows-1252"},
		{"name: a\x00\x00", "a:1:8", "U+0000"},
		{"{\n// why\n\"name\": \"a\"}", "a:2:1", "no comments"},
		{"// why\n{\"name\": \"a\"}", "a:1:1", "no comments"},
		{"\n/* why: none\n */\n{\n\"name\": \"a\"}", "a:2:1", "no comments"},
		{"# why\n{\"name\": \"a\" // and why\n}", "a:2:14", "no comments"},
		{"{\"name\": \"a\"}\n// why", "a:2:1", "no comments"},
		{"{\"name\": \"a\"\n\"count\": 1}", "a:2:1", "missing comma"},
		{"{\"name\": \"a\",\n\"count\": 1", "a:2:", "ends too early"},
		{"count: 010", "a:1:8", "leading zero"},
		{"count: 1.000", "a:1:8", "separators"},
		{"count: 99999999999999999999", "a:1:8", "out of range"},
		{"enabled: 2", "a:1:10", "true or false"},
		{"rules: a", "a:1:8", "expected a list"},
		{"rules:\n- a\n-\n", "a:3:", "empty"},
		{"labels: [a=b]", "a:1:1", "expected a map"},
		{"labels:\n  team:", "a:2:3", "warning: labels: \"team\" has nothing after it"},
		{"login.user: a", "a:1:1", "a key of its own"},
		{"name: {{ .Values.name }}", "a:1:8", "template"},
		{"labels: {<<: text}", "a:1:10", "merges maps"},
		{"labels: &a {k: *a}", "a:1:16", "itself"},
		{"login: {password: {fiel: /p}}", "a:1:20", `did you mean "file"`},
		{"login: {x-mine: 1}", "a:1:9", "unknown key"},
	} {
		_, problems := load(tc.text)
		if got := show(problems); len(problems) != 1 || !strings.HasPrefix(got, tc.place) || !strings.Contains(got, tc.cause) {
			t.Errorf("%q: want one problem at %s about %q, got:\n%s", tc.text, tc.place, tc.cause, got)
		}
	}
}

func TestMistypedSecretsAreNeverShown(t *testing.T) {
	var files []string
	for _, value := range []string{
		"*hunter", "!hunter", "!!hunter", "!x hunter", "!x!hunter", "&hunter", "&x hunter", "@hunter", "%hunter", "`hunter", "|hunter",
		"{hunter}", "{hunter: 1}", "{hunter: 1, hunter: 2}", "{hunter: !x}", "[hunter]", "[hunter", "hunter: x", "'hunter", `"hunter\q"`,
		`"x"hunter`, "\n    hunter:", "\n    - hunter", "\n  hunter:", "{file: [hunter]}", "{file: /p, hunter: 1}", "a\n  password: hunter",
	} {
		files = append(files, "login:\n  password: "+value+"\n")
	}
	files = append(files,
		"login: {password: a,hunter}", "login: {password: a,hunter: b}", "login: {password:hunter}", "login: {password=hunter}",
		"login:\n  password:hunter", "login: {pasword: hunter}", "login: hunter", "login: [hunter]", "logn: {password: hunter}",
		"password: hunter", "count: hunter", "http://me:hunter@proxy: 1", "mode: http://me:hunter@proxy", `{"login": {"password": hunter"}`)
	for _, text := range files {
		_, problems := load(text)
		asJSON, _ := json.Marshal(problems)
		if len(problems.Errors()) == 0 || strings.Contains(show(problems)+string(asJSON), "hunter") {
			t.Errorf("%q: want an error without the secret, got:\n%s", text, show(problems))
		}
		if doc, _ := Parse("a", []byte(text)); doc != nil {
			if safe, _ := Redact(doc, reflect.TypeFor[sample](), nil); strings.Contains(string(Marshal(safe)), "hunter") {
				t.Errorf("%q is redacted to:\n%s", text, Marshal(safe))
			}
		}
	}
}

func TestLimits(t *testing.T) {
	bomb, mergeBomb, chain := "x-0: &a0 [a, a]\n", "x-0: &a0 {a: a}\n", "x-0: &a0 [a]\n"
	for i := 1; i < 70; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		mergeBomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
		chain += fmt.Sprintf("x-%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, tc := range []struct{ text, limit string }{
		{strings.Repeat("#", MaxFileSize+1), "8 MiB"},
		{"rules: [" + strings.Repeat("a,", maxValues+1) + "]", "1000000 lines and values"},
		{"rules: [" + strings.Repeat("a,", maxLength+1) + "]", "100000 items"},
		{"x-a: " + nested(maxDepth+1), "64 levels"},
		{"x-a: " + nested(20_000), "64 levels"},
		{`{"x-a": ` + nested(5000) + "}", "64 levels"},
		{chain, "64 levels"},
		{bomb, "1000000 values"},
		{mergeBomb, "1000000 values"},
		{"x-a: &a " + strings.Repeat("a", 1<<20) + "\nrules: [" + strings.Repeat("*a,", 65) + "]", "64 MiB"},
	} {
		if doc, problems := Parse("a", []byte(tc.text)); doc != nil || !strings.Contains(show(problems), "limit of "+tc.limit) {
			t.Errorf("%.40q: want a refusal at %s, got %s", tc.text, tc.limit, show(problems))
		}
	}
	if _, problems := load("rules: [" + strings.Repeat("[],", 2*maxProblems) + "]"); len(problems) != maxProblems+1 {
		t.Errorf("got %d problems, want the limit and one that says so", len(problems))
	}
}

func TestFind(t *testing.T) {
	doc, _ := Parse("a", []byte("hosts:\n  '[::1]:5':\n    logins:\n      - user: u\n"))
	for _, tc := range []struct {
		path diag.Path
		key  string
		want Position
	}{
		{diag.Path{"hosts", "[::1]:5", "logins", "[0]", "user"}, "", Position{"a", 4, 15}},
		{diag.Path{"hosts", "[::1]:5", "logins", "[0]"}, "user", Position{"a", 4, 9}},
		{diag.Path{"hosts", "[::1]:5", "logins", "[1]"}, "", Position{"a", 3, 5}},
		{diag.Path{"hosts", "other"}, "", Position{"a", 1, 1}},
		{diag.Path{"name"}, "", Position{}},
	} {
		if got := doc.Find(tc.path, tc.key); got != tc.want {
			t.Errorf("%s %q: got %v, want %v", tc.path, tc.key, got, tc.want)
		}
	}
}
