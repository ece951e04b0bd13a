package yamldoc

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func TestAnyTextReadsBackUnchanged(t *testing.T) {
	pieces := []string{
		"a", "1", "0", " ", "\n", "\n", "\r", "\t", "'", `"`, `\`, ":", "#", "-", "---", "...", "<<", "*", "&", "!", "|", ">", "%", "$", "=", ",",
		"{", "}", "[", "]", "?", "@", "~", "null", "no", "true", "1.10", "é", "😀", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff",
		strings.Repeat("long ", 40),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := ""
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		raw, _ := json.Marshal(map[string][]string{text: {text}})
		want := sample{
			Name: text, Labels: map[string]string{text: text}, Rules: []string{text}, Taints: []spec.Taint{{Key: text, Effect: text}},
			Hosts: map[string]host{text: {Logins: []login{{Password: spec.NewSecret(text)}, {Password: spec.Secret{File: "/" + text}}, {}}}},
			Extra: map[string]json.RawMessage{"k": raw},
		}
		if wantSample(t, want, string(Marshal(Encode(want)))); t.Failed() {
			return
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("name: a\nlabels: {k: 1.10}\nrules:\n- |\n  x\ntaints: [a=b:c]", "labels: {k: ~}\nextra: {a: [1, 0x2, {b: .5}]}")
	f.Add("x-a: &a {user: u, password: {file: /p}}\nlogin: {<<: *a}", "hosts: {h: {endpoint: e, logins: [{password: p}]}}")
	f.Add("{\"name\": \"\\/\\ud83d\\ude00\",\n\t\"count\": 1e3, \"extra\": {\"a\": [true, null]}}", "\xff\xfen\x00:\x00")
	f.Add("a: !x [&b c]\nd: *b\n? [e]\n: f", "%YAML 1.2\n---\n\t\n...\n")
	f.Add("&a <<: {}\nname: *a", "")
	f.Fuzz(func(t *testing.T, first, second string) {
		if doc, _ := Parse("a", []byte(first)); doc != nil {
			safe, _ := Redact(doc, reflect.TypeFor[sample](), nil)
			if again, problems := Parse("a", Marshal(safe)); again == nil {
				t.Errorf("the redacted form is not YAML: %s", show(problems))
			}
		}
		if got, problems := load(first, second); len(problems.Errors()) == 0 {
			wantSample(t, got, string(Marshal(Encode(got))))
		}
	})
}
