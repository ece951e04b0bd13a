package inject

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const header = "apiVersion: nodeagent/v1\nkind: NodeConfig\n"

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func sources(texts ...string) []config.Source {
	var all []config.Source
	for i, text := range texts {
		all = append(all, config.Source{Name: fmt.Sprintf("%d.yaml", i+1), Data: []byte(text)})
	}
	return all
}

func options(layer string) Options {
	return Options{Config: []config.Source{{Name: "config.yaml", Data: []byte(header + layer)}}, Facts: gather.Offline(gather.Stated{})}
}

func mustInject(t tester, manifests string, opts Options) (string, diag.Problems) {
	t.Helper()
	result := Inject(sources(manifests), opts)
	if errs := result.Problems.Errors(); len(errs) > 0 {
		t.Fatalf("%v in\n%s", errs, manifests)
	}
	return string(result.Output), result.Problems
}

func readFile(t testing.TB, name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func indent(text string, spaces int) string {
	pad := strings.Repeat(" ", spaces)
	return pad + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+pad) + "\n"
}

// worker returns a template with that kubeadm config, whose first line is line 8.
func worker(name, spec string) string {
	return "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfigTemplate\nmetadata:\n  name: " + name +
		"\nspec:\n  template:\n    spec:\n" + indent(spec, 6)
}

func controlPlane(spec string) string {
	return "apiVersion: controlplane.cluster.x-k8s.io/v1beta2\nkind: KubeadmControlPlane\nmetadata: {name: shop}\nspec:\n  kubeadmConfigSpec:\n" + indent(spec, 4)
}

func user(kind, name, cluster, refKind, refName string) string {
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta1
kind: %s
metadata:
  name: %s
spec:
  clusterName: %s
  template:
    spec:
      version: v1.34.3
      infrastructureRef: {kind: AzureMachineTemplate, name: vm}
      bootstrap:
        configRef:
          kind: %s
          name: %s
`, kind, name, cluster, refKind, refName)
}

func join(documents ...string) string { return strings.Join(documents, "---\n") }

// objectsOf reads output back.
func objectsOf(t tester, output string) []*object {
	t.Helper()
	s, problems := readStream(sources(output))
	if len(problems) > 0 {
		t.Fatalf("%v in\n%s", problems, output)
	}
	return s.objects
}

// specOf returns the kubeadm config of the object whose name starts so.
func specOf(t tester, output, name string) *yamledit.Node {
	t.Helper()
	for _, o := range objectsOf(t, output) {
		if o.specPath() != nil && o.baseName() == name {
			return o.node.Get(o.specPath()...)
		}
	}
	t.Fatalf("no %s in\n%s", name, output)
	return nil
}

func has(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if text := fmt.Sprint(got); !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, got any, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if text := fmt.Sprint(got); strings.Contains(text, bad) {
			t.Errorf("%q in\n%s", bad, text)
		}
	}
}
