//go:build conformance

package capitest_test

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

// template returns a KubeadmConfigTemplate whose spec is written in flow style.
func template(version, spec string) string {
	return fmt.Sprintf(`---
apiVersion: bootstrap.cluster.x-k8s.io/%s
kind: KubeadmConfigTemplate
metadata: {name: pool}
spec: {template: {spec: {%s}}}
`, version, spec)
}

// ignition returns a template that has the file /etc/systemd/system/a.service, and an additionalConfig.
func ignition(additional string) string {
	return template("v1beta1", fmt.Sprintf(`format: ignition,
  files: [{path: /etc/systemd/system/a.service, permissions: "0644", content: a}],
  ignition: {containerLinuxConfig: {strict: true, additionalConfig: %q}}`, additional))
}

const machinePool = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: spot}
spec:
  clusterName: shop
  template:
    spec:
      clusterName: shop
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: %s, name: pool}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureMachinePool, name: spot}
`

// class returns a ClusterClass with one JSON patch for its workers, whose template has the given spec.
func class(patch, spec string) string {
	return template("v1beta1", spec) + fmt.Sprintf(`---
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: class}
spec:
  infrastructure: {ref: &other {apiVersion: other.invalid/v1, kind: OtherTemplate, name: other}}
  controlPlane: {ref: *other}
  workers:
    machineDeployments:
      - class: small
        template:
          infrastructure: {ref: *other}
          bootstrap: {ref: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: pool}}
  patches:
    - name: patch
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
            kind: KubeadmConfigTemplate
            matchResources: {machineDeploymentClass: {names: [small]}}
          jsonPatches: [%s]
---
apiVersion: other.invalid/v1
kind: OtherTemplate
metadata: {name: other}
spec: {template: {spec: {}}}
`, patch)
}

// The other tests rest on "Cluster API accepts it", so each of its checks must be able to fail.
func TestRefusals(t *testing.T) {
	const appendCommand = `{op: add, path: /spec/template/spec/preKubeadmCommands/-, value: b}`
	for name, c := range map[string]struct{ manifests, want string }{
		"variable without a value": {template("v1beta1", `preKubeadmCommands: ["${NAME}"]`), "[NAME] is not set"},
		"key in the wrong case":    {template("v1beta1", `joinConfiguration: {noderegistration: {}}`), "unknown field"},
		"key twice":                {template("v1beta1", `format: ignition, format: ignition`), "already set"},
		"other version's shape":    {template("v1beta2", `joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {v: "2"}}}`), "cannot unmarshal"},
		"file too long":            {template("v1beta1", `files: [{path: /a, content: `+strings.Repeat("x", 10241)+`}]`), "10240"},
		"empty list":               {template("v1beta2", `files: []`), "at least 1 items"},
		"CEL rule":                 {template("v1beta2", `joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: v, value: a}, {name: v, value: b}]}}`), "must be unique"},
		"webhook":                  {template("v1beta1", `files: [{path: /a, content: a}, {path: /a, content: b}]`), "unique among all files"},
		"no permissions":           {template("v1beta1", `format: ignition, files: [{path: /a, content: a}]`), "mode unspecified"},
		"missing Secret":           {template("v1beta1", `files: [{path: /a, contentFrom: {secret: {name: s, key: k}}}]`), "secret not found"},
		"cloud-config path twice":  {template("v1beta1", `files: [{path: /run/cluster-api/placeholder, content: a}]`), "appears twice"},

		"warning under strict": {ignition(`storage: {files: [{path: /b}]}`), "mode unspecified"},
		"file and file":        {ignition(`storage: {files: [{path: /etc/kubeadm.sh, mode: 0644}]}`), "/etc/kubeadm.sh appears twice"},
		"file and directory":   {ignition(`storage: {directories: [{path: /etc/kubeadm.sh/, mode: 0755}]}`), "/etc/kubeadm.sh appears twice"},
		"file and link":        {ignition(`storage: {links: [{path: /etc/kubeadm.sh, target: /b}]}`), "/etc/kubeadm.sh appears twice"},
		"file below a link":    {ignition(`storage: {links: [{path: /etc/systemd, target: /b}]}`), "passes through the link"},
		"file and unit":        {ignition(`systemd: {units: [{name: a.service, contents: "[Unit]"}]}`), "a.service appears twice"},
		"drop-in twice":        {ignition(`systemd: {units: [{name: b.service, dropins: [{name: c.conf}, {name: c.conf}]}]}`), "c.conf appears twice"},

		"dangling reference":        {fmt.Sprintf(machinePool, "KubeadmConfig"), "not in the manifests"},
		"MachinePool with template": {fmt.Sprintf(machinePool, "KubeadmConfigTemplate") + template("v1beta2", `verbosity: 1`), "needs a KubeadmConfig"},

		"patch with an index":     {class(`{op: remove, path: /spec/template/spec/files/0}`, `verbosity: 1`), "can not be accessed"},
		"append to an empty list": {class(appendCommand, `verbosity: 1, preKubeadmCommands: []`), "doc is missing path"},
		"patch with a bad result": {class(`{op: add, path: /spec/template/spec/filez, value: b}`, `verbosity: 1`), "unknown field"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := capitest.Run(t, []byte(c.manifests), "--substitute"); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %.600v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestPatchesGetBuiltinVariables(t *testing.T) {
	patch := `{op: add, path: /spec/template/spec/preKubeadmCommands/-,
            valueFrom: {template: "echo {{ .builtin.cluster.name }} {{ .builtin.machineDeployment.topologyName }}"}}`
	worker := capitest.Bootstrap(t, []byte(class(patch, `preKubeadmCommands: [first]`)), "--cluster-name", "shop")[0]
	if want := "  - \"first\"\n  - \"echo shop small-0\"\n"; !strings.Contains(worker.Data, want) {
		t.Errorf("no %q in\n%s", want, worker.Data)
	}
}

func TestFlagsSayHowToJoin(t *testing.T) {
	first := capitest.Bootstrap(t, []byte(`
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: control}
spec: {kubeadmConfigSpec: {format: ignition}}
`))[0]
	ca, _ := first.File("/etc/kubernetes/pki/ca.crt")
	block, _ := pem.Decode([]byte(ca))
	if block == nil {
		t.Fatalf("%s has no CA", first)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(caFile, []byte(ca), 0o600); err != nil {
		t.Fatal(err)
	}

	worker := capitest.Bootstrap(t, []byte(template("v1beta2", "format: ignition")), "--ca-cert", caFile,
		"--endpoint", "api.invalid:7443", "--token", "abcdef.0123456789abcdef", "--kubernetes-version", "v1.30.3")[0]
	config, _ := worker.File("/etc/kubeadm.yml")
	for _, want := range []string{
		fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo)),
		"apiServerEndpoint: api.invalid:7443",
		"token: abcdef.0123456789abcdef",
		"kubeadm.k8s.io/v1beta3", // 1.31 and later get v1beta4
	} {
		if !strings.Contains(config, want) {
			t.Errorf("no %q in\n%s", want, config)
		}
	}
}
