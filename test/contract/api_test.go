package contract

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/config"
)

// configKeys walks the types from which both the decoder and the JSON Schema are made.
func (s *surface) configKeys() { s.configType("config ", reflect.TypeFor[config.NodeConfig]()) }

func (s *surface) configType(path string, typ reflect.Type) {
	switch kind := typ.Kind(); {
	case typ.Name() == "Secret", typ.Name() == "RawMessage":
		s.add("%s %s", path, typ.Name())
	case kind == reflect.Pointer:
		s.configType(path, typ.Elem())
	case kind == reflect.Slice:
		s.configType(path+"[]", typ.Elem())
	case kind == reflect.Map:
		s.configType(path+".*", typ.Elem())
	case kind == reflect.Struct:
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" {
				name = "." + name
			}
			s.configType(path+name, field.Type)
			if field.Tag.Get("required") == "" {
				s.add("%s%s optional", path, name)
			}
			for choice := range strings.FieldsFuncSeq(field.Tag.Get("enum"), func(r rune) bool { return r == ',' }) {
				s.add("%s%s = %s", path, name, choice)
			}
		}
	default:
		s.add("%s %s", path, kind)
	}
}

// goAPI lists what pkg/ exports. A function that names a type of internal/ is of no use to another
// module, and so no promise.
func (s *surface) goAPI(t *testing.T) {
	names, err := filepath.Glob("../../pkg/*/*.go")
	if err != nil || len(names) == 0 {
		t.Fatalf("no sources: %v", err)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		internal := map[string]bool{}
		for _, spec := range file.Imports {
			path := strings.Trim(spec.Path.Value, `"`)
			internal[filepath.Base(path)] = strings.Contains(path, "/internal/")
		}
		ast.FileExports(file)
		for _, decl := range file.Decls {
			s.declaration("go "+file.Name.Name+" ", decl, internal)
		}
	}
}

func (s *surface) declaration(prefix string, decl ast.Decl, internal map[string]bool) {
	ast.Inspect(decl, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			receiver := strings.TrimPrefix(typeList(n.Recv), "*")
			if (receiver == "" || ast.IsExported(receiver)) && !mentions(n.Type, internal) {
				s.add("%sfunc (%s) %s(%s) (%s)", prefix, receiver, n.Name, typeList(n.Type.Params), typeList(n.Type.Results))
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				s.add("%svalue %s", prefix, name)
			}
		case *ast.TypeSpec:
			record, isStruct := n.Type.(*ast.StructType)
			if !isStruct {
				s.add("%stype %s %s", prefix, n.Name, types.ExprString(n.Type))
				break
			}
			s.add("%stype %s struct", prefix, n.Name)
			for _, field := range record.Fields.List {
				for _, name := range field.Names {
					s.add("%sfield %s.%s %s", prefix, n.Name, name, types.ExprString(field.Type))
				}
			}
		default:
			return true
		}
		return false
	})
}

func mentions(node ast.Node, packages map[string]bool) (found bool) {
	for n := range ast.Preorder(node) {
		if selector, ok := n.(*ast.SelectorExpr); ok && packages[types.ExprString(selector.X)] {
			found = true
		}
	}
	return found
}

func typeList(fields *ast.FieldList) string {
	var list []string
	if fields != nil {
		for _, field := range fields.List {
			for range max(len(field.Names), 1) {
				list = append(list, types.ExprString(field.Type))
			}
		}
	}
	return strings.Join(list, ", ")
}
