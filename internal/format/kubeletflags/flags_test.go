package kubeletflags

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
)

func TestParse(t *testing.T) {
	got := Parse(`stray --a=1 --max_pods 50 -v2 --on --oom-score-adj -999 "--b=x y" --c='it"s' --d=a\ b --e= --a=2`)
	want := []Flag{
		New("", "stray"), New("a", "1"), New("max-pods", "50"), New("v", "2"), {Name: "on"}, New("oom-score-adj", "-999"),
		New("b", "x y"), New("c", `it"s`), New("d", "a b"), New("e", ""), New("a", "2"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if value, _ := Lookup(got, "a"); value != "2" {
		t.Errorf("a = %q, want the last value", value)
	}
}

func TestStartEnv(t *testing.T) {
	const capi = `KUBELET_KUBEADM_ARGS="--old=1 --register-with-taints=node.cluster.x-k8s.io/uninitialized:NoSchedule,a=old:NoSchedule"`
	for _, c := range []struct{ name, rendered, kubeadm, want string }{
		{"nothing rendered", "", capi, ""},
		{"before kubeadm", `KUBELET_EXTRA_ARGS="--register-with-taints=a=b:NoSchedule"`, "", `KUBELET_EXTRA_ARGS="--register-with-taints=a=b:NoSchedule"` + "\n"},
		{"no taints of ours", `KUBELET_EXTRA_ARGS="--v=2"`, capi, `KUBELET_EXTRA_ARGS="--v=2"` + "\n"},
		{
			"merged", `KUBELET_EXTRA_ARGS="--v=2 --register-with-taints=a=b:NoSchedule,a=b:NoExecute"`, capi,
			`KUBELET_EXTRA_ARGS="--v=2 --register-with-taints=node.cluster.x-k8s.io/uninitialized:NoSchedule,a=b:NoSchedule,a=b:NoExecute"` + "\n",
		},
		{
			"removed flag", "KUBELET_EXTRA_ARGS=--v=2\nNODEAGENT_REMOVED_FLAGS=\"older old\"", `KUBELET_KUBEADM_ARGS="--old=1 --new=2"`,
			"KUBELET_EXTRA_ARGS=\"--v=2\"\nKUBELET_KUBEADM_ARGS=\"--new=2\"\n",
		},
	} {
		if got := string(StartEnv([]byte(c.rendered), []byte(c.kubeadm))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{`--a=1 --b 2`, `"--a=$x %y" '' \`, `-v2 -- - --=x`, "--a='\n\"'", `-_ --_x`} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, line string) {
		flags := Parse(line)
		file, _ := envfile.Encode([]envfile.Var{{Name: ExtraArgs, Value: Join(flags)}})
		if again := FromEnv(file, ExtraArgs); !slices.Equal(flags, again) {
			t.Errorf("%q reads as %#v, and once written as %#v", line, flags, again)
		}
	})
}
