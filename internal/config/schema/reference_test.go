package schema

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

var update = flag.Bool("update", false, "rewrite docs/config-reference.md")

const referenceHead = `# Config reference

<!-- Generated from the config's types: go test ./internal/config/schema -update -->

Every key of a NodeConfig. [config.md](config.md) explains the format, layering and secrets, and
` + "`nodeagent schema`" + ` prints the same descriptions as a JSON Schema.

In a key, ` + "`NAME`" + ` stands for any key of a map and ` + "`[]`" + ` for an item of a list. A *secret* is text or
` + "`{file: PATH}`" + `. A *required* key must be present wherever its parent is.
`

const tableHead = "\n| Key | Type | Description |\n|---|---|---|\n"

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/config-reference.md"
	want := reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run go test ./internal/config/schema -update\n%s", path, diff)
	}
}

func reference() string {
	var top, sections strings.Builder
	for _, f := range yamldoc.Fields(reflect.TypeFor[config.NodeConfig]()) {
		if f.Type.Kind() == reflect.String {
			writeRow(&top, f.Name, f)
			continue
		}
		fmt.Fprintf(&top, "| [`%s`](#%[1]s) | section | %s |\n", f.Name, f.Doc)
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n%s", f.Name, f.Doc, tableHead)
		eachField(f.Type, "", func(path string, f yamldoc.Field) { writeRow(&sections, path[1:], f) })
	}
	return referenceHead + tableHead + top.String() + sections.String()
}

func writeRow(b *strings.Builder, path string, f yamldoc.Field) {
	kind := typeName(f.Type)
	if f.Enum != nil {
		kind = "`" + strings.Join(f.Enum, "`, `") + "`"
	}
	if f.Required {
		kind += ", required"
	}
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "_", `\_`, "*", `\*`)
	fmt.Fprintf(b, "| `%s` | %s | %s |\n", path, kind, escape.Replace(f.Doc))
}

func typeName(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[spec.Secret]():
		return "secret"
	case reflect.TypeFor[spec.Taint]():
		return "`KEY[=VALUE]:EFFECT` or object"
	case reflect.TypeFor[json.RawMessage]():
		return "any value"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.Slice:
		return "list of " + typeName(t.Elem())
	case reflect.Map:
		return "map of " + typeName(t.Elem())
	case reflect.String:
		return "text"
	default:
		return describe(t).Type
	}
}

func eachField(t reflect.Type, path string, visit func(path string, f yamldoc.Field)) {
	switch t.Kind() {
	case reflect.Pointer:
		eachField(t.Elem(), path, visit)
	case reflect.Slice:
		eachField(t.Elem(), path+"[]", visit)
	case reflect.Map:
		eachField(t.Elem(), path+".NAME", visit)
	case reflect.Struct:
		for _, f := range yamldoc.Fields(t) {
			visit(path+"."+f.Name, f)
			eachField(f.Type, path+"."+f.Name, visit)
		}
	default:
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	eachField(reflect.TypeFor[config.NodeConfig](), "", func(path string, f yamldoc.Field) {
		if !strings.HasSuffix(f.Doc, ".") {
			t.Errorf("%s needs a doc tag that is a sentence, has %q", path[1:], f.Doc)
		}
	})
}
