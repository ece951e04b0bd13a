//go:build e2e

package e2e

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func empty[T any](t testing.TB, what string, list []T) {
	t.Helper()
	if len(list) > 0 {
		t.Errorf("%s: got %+v, want none", what, list)
	}
}

func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func lacks(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%s", what, part, strings.Join(linesWith(text, part), "\n"))
		}
	}
}

// sameLines shows only the lines that differ.
func sameLines(t testing.TB, what, got, want string) {
	t.Helper()
	only := func(a, b string) []string {
		others := strings.Split(b, "\n")
		return slices.DeleteFunc(strings.Split(a, "\n"), func(line string) bool { return slices.Contains(others, line) })
	}
	if got != want {
		t.Errorf("%s changed:\n- %s\n+ %s", what, strings.Join(only(want, got), "\n- "), strings.Join(only(got, want), "\n+ "))
	}
}

func linesWith(text, part string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, part) })
}

func hasAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
