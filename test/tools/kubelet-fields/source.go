package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

// leaves gives the kinds of basic types, and of those with a JSON form of their own.
var leaves = map[string]string{
	"bool": "kindBool", "string": "kindString", "float64": "kindFloat",
	"int32": "kindInt32", "uint32": "kindUint32", "int64": "kindInt64", "int": "kindInt64",
	"k8s.io/apimachinery/pkg/apis/meta/v1.Duration":        "kindDuration",
	"k8s.io/apimachinery/pkg/apis/meta/v1.Time":            "kindString",
	"k8s.io/apimachinery/pkg/api/resource.Quantity":        "kindQuantity",
	"k8s.io/apimachinery/pkg/api/resource.QuantityValue":   "kindQuantity",
	"k8s.io/component-base/logs/api/v1.TimeOrMetaDuration": "kindDurationOrNanos",
}

// declaration is a type expression and the place that gives its names their meaning.
type declaration struct {
	expr ast.Expr
	pkg  string
	file *ast.File
}

// reader follows types through the k8s.io modules of one release, which all share its version.
type reader struct {
	release  string
	packages map[string]map[string]declaration
	kinds    map[string]string
}

// readRelease returns the kind of every value by its path, in which * is any element of a list or map.
func readRelease(release string) (map[string]string, error) {
	r := reader{release: release, packages: map[string]map[string]declaration{}, kinds: map[string]string{}}
	err := r.named("", "k8s.io/kubelet/config/v1beta1", "KubeletConfiguration")
	delete(r.kinds, "")
	return r.kinds, err
}

func (r reader) named(at, pkg, name string) error {
	for _, key := range []string{name, pkg + "." + name} {
		if kind, ok := leaves[key]; ok {
			r.kinds[at] = kind
			return nil
		}
	}
	types, err := r.load(pkg)
	if err != nil {
		return err
	}
	d, ok := types[name]
	if !ok {
		return fmt.Errorf("%s: %s has no type %s", at, pkg, name)
	}
	return r.walk(at, d, d.expr)
}

func (r reader) walk(at string, in declaration, expr ast.Expr) error {
	switch t := expr.(type) {
	case *ast.Ident:
		return r.named(at, in.pkg, t.Name)
	case *ast.SelectorExpr:
		return r.named(at, imported(in.file, fmt.Sprint(t.X)), t.Sel.Name)
	case *ast.StarExpr:
		return r.walk(at, in, t.X)
	case *ast.ArrayType:
		r.kinds[at] = "kindList"
		return r.walk(at+".*", in, t.Elt)
	case *ast.MapType:
		r.kinds[at] = "kindMap"
		return r.walk(at+".*", in, t.Value)
	case *ast.StructType:
		r.kinds[at] = "kindObject"
		for _, f := range t.Fields.List {
			child, ok := fieldPath(at, f)
			if !ok {
				continue
			}
			if err := r.walk(child, in, f.Type); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("%s: cannot read a %T", at, expr)
}

// fieldPath follows encoding/json: an embedded struct without a name lies in its parent.
func fieldPath(parent string, f *ast.Field) (child string, encoded bool) {
	var name string
	if f.Tag != nil {
		name, _, _ = strings.Cut(reflect.StructTag(strings.Trim(f.Tag.Value, "`")).Get("json"), ",")
	}
	switch {
	case name == "-", len(f.Names) > 0 && !f.Names[0].IsExported():
		return "", false
	case name == "" && len(f.Names) == 0:
		return parent, true
	case name == "":
		name = f.Names[0].Name
	}
	return strings.TrimPrefix(parent+"."+name, "."), true
}

func imported(file *ast.File, name string) string {
	for _, spec := range file.Imports {
		pkg, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if spec.Name != nil && spec.Name.Name == name || spec.Name == nil && path.Base(pkg) == name {
			return pkg
		}
	}
	return name
}

func (r reader) load(pkg string) (map[string]declaration, error) {
	if types, ok := r.packages[pkg]; ok {
		return types, nil
	}
	dir, err := r.download(pkg)
	if err != nil {
		return nil, err
	}
	names, err := filepath.Glob(filepath.Join(dir, "*types.go"))
	if err != nil {
		return nil, err
	}
	types := map[string]declaration{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if spec, ok := n.(*ast.TypeSpec); ok {
				types[spec.Name.Name] = declaration{spec.Type, pkg, file}
			}
			return true
		})
	}
	r.packages[pkg] = types
	return types, nil
}

// download returns the directory of a package in the module cache.
func (r reader) download(pkg string) (string, error) {
	parts := strings.SplitN(pkg, "/", 3)
	if len(parts) != 3 || parts[0] != "k8s.io" {
		return "", fmt.Errorf("%s is not a package of Kubernetes", pkg)
	}
	module := "k8s.io/" + parts[1] + "@" + r.release
	out, err := exec.Command("go", "mod", "download", "-json", module).Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w: %s", module, err, out)
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return "", err
	}
	return filepath.Join(downloaded.Dir, parts[2]), nil
}
