package charset

import "testing"

func TestOnly(t *testing.T) {
	for s, want := range map[string]bool{"aZ09": true, "a-b": true, "": false, "a_b": false, "é": false, "a\n": false} {
		if got := Only(s, "-"); got != want {
			t.Errorf("Only(%q) = %v", s, got)
		}
	}
}

func TestOneLine(t *testing.T) {
	for s, want := range map[string]bool{
		"": true, "a b\tc é$%": true, "a\n": false, "a\r": false, "\x00": false, "\xff": false, "a\u2028b": false, "a\u00a0b": false,
	} {
		if got := OneLine(s); got != want {
			t.Errorf("OneLine(%q) = %v", s, got)
		}
	}
}
