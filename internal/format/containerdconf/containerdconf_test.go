package containerdconf

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const config = `
root = "/data"
imports = ["a.toml", "b.toml"]
[plugins."io.containerd.grpc.v1.cri"]
enable_cdi = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata]
[plugins."io.containerd.grpc.v1.cri".registry.configs."r.example".auth]
password = "hunter2"
`

func TestParse(t *testing.T) {
	const cri = "io.containerd.grpc.v1.cri"
	want := []Setting{
		{Keys: []string{"imports"}, Values: []string{"a.toml", "b.toml"}},
		{Keys: []string{"root"}, Values: []string{"/data"}},
		{Plugin: cri, Keys: []string{"containerd", "runtimes", "kata"}},
		{Plugin: cri, Keys: []string{"enable_cdi"}, Values: []string{"true"}},
		{Plugin: cri, Keys: []string{"registry", "configs", "r.example", "auth", "password"}, Values: []string{"hunter2"}},
	}
	// The redactor needs the passwords of a broken file too.
	for content, wantOK := range map[string]bool{config: true, config + "[broken": false} {
		got, ok := Parse([]byte(content))
		if diff := cmp.Diff(want, got); diff != "" || ok != wantOK {
			t.Errorf("ok is %t, want %t\n%s", ok, wantOK, diff)
		}
	}
	if got, ok := Parse(nil); got != nil || !ok {
		t.Errorf("an empty file gives %v, %t", got, ok)
	}
}
