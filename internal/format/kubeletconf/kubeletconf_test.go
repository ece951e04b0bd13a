package kubeletconf

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestPrecedence(t *testing.T) {
	const dir = kubeletflags.ConfigDir
	var files nodefiles.List
	for name, content := range map[string]string{
		kubeletflags.MainConfig: "maxPods: 1\npodPidsLimit: 1\nevictionHard: {memory.available: 1Gi}\nkubeReserved: {cpu: 1}\nfeatureGates: {A: true}",
		dir + "/a/b/c.conf":     "maxPods: 2\nevictionHard: {nodefs.available: 5%}",
		dir + "/a.conf":         "maxPods: 3\npodPidsLimit: null",
		dir + "/b.yaml":         "maxPods: 4",
		dir + "/empty.conf":     "",
		facts.KubeadmFlags:      `KUBELET_KUBEADM_ARGS="--config-dir ` + dir + ` --kube-reserved=memory=1Gi --feature-gates=B=false"`,
	} {
		files = append(files, facts.File{Path: name, Content: []byte(content)})
	}
	c := Load(files, ReadCommand(files, false).Flags)
	for key, want := range map[string]string{
		"maxPods":             "3", // the walk enters the directory a before it reads a.conf
		"podPidsLimit":        "",
		"kubeReserved.cpu":    "",
		"kubeReserved.memory": "1Gi",
		"featureGates.A":      "true",
		"featureGates.B":      "false",
	} {
		if got := c.Settings[key].Text; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if got := string(c.Settings.Object()["evictionHard"]); got != `{"memory.available":"1Gi","nodefs.available":"5%"}` {
		t.Errorf("evictionHard is %s", got)
	}
	if len(c.Broken) != 1 || c.Broken[dir+"/empty.conf"] == nil {
		t.Errorf("broken: %v", c.Broken)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("a: &x {b: [1, 2], c: null}\nd: *x\n<<: *x", "--eviction-hard=a<1,b --v 2 --max-pods")
	f.Add("a: &x {b: *x}", "")
	f.Fuzz(func(t *testing.T, content, args string) {
		s := Settings{}
		_ = s.Merge("file", []byte(content))
		s.Object()
		var words []unitconf.Value
		for _, word := range append(kubeletflags.Split(args), "--max-pods=7") {
			words = append(words, unitconf.Value{Text: word})
		}
		s.MergeFlags(ParseFlags(words))
		if s["maxPods"].Text != "7" {
			t.Errorf("the last flag lost to %v", s["maxPods"])
		}
	})
}
