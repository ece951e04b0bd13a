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
	var links []string
	for _, f := range yamldoc.Fields(reflect.TypeFor[config.NodeConfig]()) {
		if f.Type.Kind() == reflect.String {
			writeRow(&top, f.Name, f)
			continue
		}
		links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", f.Name))
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n%s", f.Name, f.Doc, tableHead)
		writeSection(&sections, f.Type)
	}
	contents := "\nThe other top-level keys are the sections below:\n" + strings.Join(links, ",\n") + ".\n"
	return referenceHead + tableHead + top.String() + contents + sections.String()
}

// writeSection lists an object's keys where its type first appears, and refers to that place after it.
func writeSection(b *strings.Builder, section reflect.Type) {
	firstPath := map[reflect.Type]string{}
	var repeated string
	eachField(section, "", func(path string, f yamldoc.Field) {
		path = path[1:]
		if repeated != "" && (strings.HasPrefix(path, repeated+".") || strings.HasPrefix(path, repeated+"[]")) {
			return
		}
		if first, seen := firstPath[f.Type]; seen {
			f.Doc += " It has the same keys as `" + first + "`."
			repeated = path
		} else if strings.HasSuffix(typeName(f.Type), "object") {
			firstPath[f.Type] = path
		}
		writeRow(b, path, f)
	})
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
