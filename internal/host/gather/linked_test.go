package gather

import "testing"

func TestTwinVersion(t *testing.T) {
	for data, want := range map[string]string{
		"x\x00v1.2.3\x00y\x00v1.30.3\x00\x00\x00v1.30.3\x00": "1.30.3",
		"\x00v1.30.3\x00":                "",
		"\x00v1.30.3\x00v1.30.4\x00":     "",
		"\x00v1.30.3\x00v1.30.3":         "", // the second may go on in the next chunk
		"modulev1.30.3\x00v1.30.3\x00":   "",
		"\x00v1.Pod\x00\x00v1.Pod\x00xx": "",
	} {
		if got, ok := twinVersion([]byte(data)); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%q gives %v, %v", data, got, ok)
		}
	}
}
