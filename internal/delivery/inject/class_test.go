package inject

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
)

// class has the worker classes a and b, with the templates ta and tb. Its first patch is on line 13.
func class(patches string) string {
	return `apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: fleet}
spec:
  workers:
    machineDeployments:
    - class: a
      bootstrap: {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: ta}}
    machinePools:
    - class: b
      bootstrap: {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: tb}}
  patches:
` + indent(patches, 2)
}

func ownPatch(more string, operations ...string) string {
	return "- name: own\n" + more + "  definitions:\n  - selector: {kind: KubeadmConfigTemplate, matchResources: {machineDeploymentClass: {names: ['*']}}}\n" +
		"    jsonPatches:\n    - " + strings.Join(operations, "\n    - ") + "\n"
}

func withTemplates(class string) string {
	return join(class, worker("ta", ignition+"files: [{path: /a, permissions: '0644'}]"), worker("tb", "{}"))
}

// patched applies all of the class's patches to one of its templates.
func patched(t *testing.T, output string, slot int) *yamledit.Node {
	objects := objectsOf(t, output)
	template := objects[slot].node.Clone()
	for _, p := range objects[0].node.Items("spec", "patches") {
		applyOperations(template, slotsOf(objects[0])[slot].operationsIn(p))
	}
	return template.Get("spec", "template", "spec")
}

func TestAClassesPatchesCannotUndoOurs(t *testing.T) {
	in := withTemplates(class(ownPatch("",
		`{op: replace, path: /spec/template/spec/files, valueFrom: {template: "{{ if .x }}\n- {path: /b, permissions: '0644', content: '{{ .y }}'}\n{{ end }}"}}`,
		"{op: add, path: /spec/template/spec/preKubeadmCommands, value: [own]}")))
	opts := options(withTeleport)
	opts.Secrets.SecretName = "{{ .builtin.cluster.name }}-node"
	out, _ := mustInject(t, in, opts)
	_, templates, _ := strings.Cut(in, "---\n")
	has(t, out, templates, ".builtin.machineDeployment.topologyName", ".builtin.machinePool.topologyName")
	for slot, commands := range map[int]int{1: 2, 2: 1} {
		spec := patched(t, out, slot)
		if findFile(spec, delivery.ListPath) == nil || len(spec.Items("preKubeadmCommands")) != commands || (findFile(spec, "/b") != nil) != (slot == 1) {
			text, _ := spec.YAML()
			t.Errorf("slot %d has\n%s", slot, text)
		}
		has(t, findFile(spec, "/etc/nodeagent/secrets/token").Text("contentFrom", "secret", "name"), "variable-node")
	}
}

func TestListsThatAPatchTakesAwayAreMadeAgain(t *testing.T) {
	out, _ := mustInject(t, withTemplates(class(ownPatch("  enabledIf: '{{ .flatcar }}'\n", "{op: add, path: /spec/template/spec, value: {format: ignition}}"))), options(""))
	again := objectsOf(t, out)[0].node.Items("spec", "patches")[2]
	if again.Text("name") != "nodeagent-lists-after-own" || again.Text("enabledIf") != "{{ .flatcar }}" || findFile(patched(t, out, 1), delivery.ListPath) == nil {
		t.Errorf("got\n%s", out)
	}
}

func TestReplaceLeavesNoEmptyTemplate(t *testing.T) {
	opts := options("")
	opts.Replace = true
	flag := "joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {eviction-hard: nodefs.available<0%}}}"
	out, _ := mustInject(t, join(class(""), worker("ta", flag), worker("tb", ignition)), opts)
	has(t, out, worker("ta", "format: cloud-config"))
}

func TestOnlyKeepsAClassesOtherSlots(t *testing.T) {
	all, _ := mustInject(t, withTemplates(class("")), options("kubelet: {maxPods: 11}"))
	opts := options("kubelet: {maxPods: 22}")
	opts.Only = []string{"tb"}
	out, _ := mustInject(t, all, opts)
	has(t, findFile(patched(t, out, 1), "/etc/nodeagent/config.yaml").Text("content"), "11")
	has(t, findFile(patched(t, out, 2), "/etc/nodeagent/config.yaml").Text("content"), "22")
}

func TestATemplateThatMovesIntoAClassLosesOurFiles(t *testing.T) {
	templates, _ := mustInject(t, join(worker("ta", ignition), worker("tb", ignition)), options(""))
	out, _ := mustInject(t, join(class(""), templates), options(""))
	has(t, out, join(worker("ta", ignition), worker("tb", ignition)))
}

func TestReplaceSparesATemplateThatOthersUse(t *testing.T) {
	opts := options("")
	opts.Replace, opts.Only = true, []string{"fleet"}
	flag := "joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {max-pods: '1'}}}"
	in := join(class(""), strings.Replace(class(""), "fleet", "other", 1), worker("ta", flag), worker("tb", ignition))
	has(t, Inject(sources(in), opts).Problems.Errors(), "ta: it must change, but nodes that --only leaves out use it too")
}

func TestClassRefusals(t *testing.T) {
	const optional = "  enabledIf: '{{ .on }}'\n"
	for want, manifests := range map[string]string{
		"its KubeadmConfigTemplate tb is not in the input": join(class(""), worker("ta", ignition)),
		"1.yaml:18: ClusterClass fleet: the file /etc/containerd/config.toml conflicts": withTemplates(class(ownPatch(optional,
			"{op: add, path: /spec/template/spec/files/-, value: {path: /etc/containerd/config.toml, permissions: '0644', content: 'root = \"/x\"'}}"))),
		"1.yaml:17: ClusterClass fleet: /a is written twice": withTemplates(class(ownPatch("", "{op: add, path: /spec/template/spec/files/-, value: {path: /a, permissions: '0644'}}"))),
		"kubelet 1.25 is too old":                            join(withTemplates(class("")), "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nspec: {topology: {classRef: {name: fleet}, version: v1.25.0}}"),
		"largest: the class's variables (70000)": join(
			withTemplates(class(ownPatch("", "{op: add, path: /spec/template/spec/files/-, valueFrom: {template: \"{path: /v, permissions: '0644', content: '{{ .big }}'}\"}}"))+"  variables: [{name: big}]\n"),
			"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec: {topology: {class: fleet, variables: [{name: big, value: "+strings.Repeat("x", 70000)+"}]}}"),
		"shares ta with a ClusterClass": join(withTemplates(class("")), user("MachineDeployment", "p", "shop", "KubeadmConfigTemplate", "ta")),
	} {
		opts := options("")
		opts.Replace = true
		has(t, Inject(sources(manifests), opts).Problems.Errors(), want)
	}
}
