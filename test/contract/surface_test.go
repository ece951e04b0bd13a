// Package contract holds nodeagent to what its releases have offered.
package contract

import (
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/model/buildinfo"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

var update = flag.Bool("update", false, "record additions to the public surface")

const surfaceFile = "testdata/surface.txt"

// surface collects one line for each thing that a user's program can rely on.
type surface []string

func (s *surface) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

// TestSurface fails when something recorded is gone, and -update cannot fix that.
func TestSurface(t *testing.T) {
	var now surface
	root := cli.Command()
	root.InitDefaultCompletionCmd()
	now.commands(root)
	now.configKeys()
	now.goAPI(t)
	now.outputs(t)
	for name, code := range map[string]int{"success": cli.ExitOK, "failed": cli.ExitFailed, "refused": cli.ExitRefused, "different": cli.ExitDifferent} {
		now.add("exit %d %s", code, name)
	}
	for _, e := range fault.Catalogue() {
		now.add("code %s", e.Code)
	}
	slices.Sort(now)
	now = slices.Compact(now)

	content, err := os.ReadFile(surfaceFile)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if _, found := slices.BinarySearch(now, line); !found {
			t.Errorf("a release offered this, and it is gone: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(surfaceFile, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range now {
		if !slices.Contains(recorded, line) {
			t.Errorf("new, and a promise once released; record it with -update: %s", line)
		}
	}
}

func (s *surface) commands(cmd *cobra.Command) {
	s.add("command %s", cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		s.add("flag %s --%s", cmd.CommandPath(), f.Name)
		if f.Shorthand != "" {
			s.add("flag %s -%s", cmd.CommandPath(), f.Shorthand)
		}
		if complete, ok := cmd.GetFlagCompletionFunc(f.Name); ok {
			choices, _ := complete(cmd, nil, "")
			for _, choice := range choices {
				s.add("flag %s --%s=%s", cmd.CommandPath(), f.Name, choice)
			}
		}
	})
	for _, sub := range cmd.Commands() {
		s.commands(sub)
	}
}

func (s *surface) outputs(t *testing.T) {
	for name, typ := range map[string]reflect.Type{
		"plan|apply|rollback": reflect.TypeFor[report.Run](),
		"validate":            reflect.TypeFor[cli.Validation](),
		"diff":                reflect.TypeFor[cli.Comparison](),
		"verify":              reflect.TypeFor[verify.Report](),
		"status":              reflect.TypeFor[status.Report](),
		"version":             reflect.TypeFor[buildinfo.Info](),
	} {
		s.jsonFields("json "+name+" ", typ)
	}
	// reserve marshals itself, so its fields are taken from what it prints.
	for _, formula := range []string{"giantswarm", "all"} {
		s.jsonKeys("json reserve ", nodeagent(t, 0, "reserve", "--cpus=4", "--memory=16Gi", "-ojson", "--formula", formula))
	}
}

func (s *surface) jsonFields(path string, typ reflect.Type) {
	switch kind := typ.Kind(); {
	case typ.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		s.add("%s string", path)
	case kind == reflect.Pointer:
		s.jsonFields(path, typ.Elem())
	case kind == reflect.Slice:
		s.jsonFields(path+"[]", typ.Elem())
	case kind == reflect.Map:
		s.jsonFields(path+".*", typ.Elem())
	case kind == reflect.Struct:
		for field := range typ.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				s.jsonFields(path, field.Type)
			case field.IsExported() && name != "-":
				s.jsonFields(path+"."+name, field.Type)
			}
		}
	case kind == reflect.String || kind == reflect.Bool:
		s.add("%s %s", path, kind)
	default:
		s.add("%s number", path)
	}
}

func (s *surface) jsonKeys(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil:
		for key, v := range object {
			s.jsonKeys(path+"."+key, v)
		}
	case json.Unmarshal(value, &list) == nil:
		for _, v := range list {
			s.jsonKeys(path+"[]", v)
		}
	default:
		s.add("%s", path)
	}
}
