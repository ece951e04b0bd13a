package label

import (
	"strings"
	"testing"
)

func TestErrorsNameTheBrokenRule(t *testing.T) {
	for key, want := range map[string]string{
		"Example.com/a": "before the slash", "/a": "before the slash", "a/": "no name", "": "no name", "a/b/c": "may hold only",
		"a b": "may hold only", "-a": "begin and end", strings.Repeat("a", 64): "more than 63",
	} {
		if err := KeyError(key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the key %q gives %v, want %q", key, err, want)
		}
	}
	if err := ValueError("a."); err == nil || !strings.Contains(err.Error(), "begin and end") {
		t.Errorf("got %v", err)
	}
	if !KubeletAccepts("example.com/A_b", "") || KubeletAccepts("node-role.kubernetes.io/worker", "") {
		t.Error("a kubelet may set labels in a domain of the user's, and no role")
	}
}
