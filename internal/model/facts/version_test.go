package facts

import "testing"

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]Version{"1.30": {1, 30, 0}, "v1.30.3": {1, 30, 3}, "1.7.20+azure.1": {1, 7, 20}, "2.0.0-rc.1": {2, 0, 0}} {
		if got, err := ParseVersion(text); got != want || err != nil {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1", "1.x", "1.2.3.4", "1..2", "-1.2"} {
		if _, err := ParseVersion(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzParseVersion(f *testing.F) {
	f.Add("v1.30.3+x")
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := ParseVersion(text); err == nil {
			if again, err := ParseVersion(v.String()); again != v {
				t.Errorf("%q gives %v, then %v, %v", text, v, again, err)
			}
		}
	})
}
