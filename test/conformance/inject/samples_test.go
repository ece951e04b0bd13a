//go:build conformance

package inject_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

// sample is a stream of manifests as an operator has it.
type sample struct {
	name string
	load func(*testing.T) []byte
	// variables is set for clusterctl's templates. Helm's output does not go through clusterctl.
	variables bool
	// configuresNodes is set if it does nodeagent's job itself, and so needs --replace.
	configuresNodes bool
	// etcdDisk is a glob for the control plane, if that keeps etcd on a data disk.
	etcdDisk string
	// roomy is a glob for the objects that have room for a large config, if not all do.
	roomy string
}

var (
	sysext       = sample{name: "sysext", load: ours("sysext.yaml"), variables: true}
	machinePool  = sample{name: "machinepool", load: ours("machinepool.yaml"), variables: true}
	classV1beta1 = sample{name: "clusterclass-v1beta1", load: ours("clusterclass-v1beta1.yaml"), variables: true}
	chartV1beta2 = sample{name: "chart-v1beta2", load: chart("api=v1beta2"), configuresNodes: true, etcdDisk: "shop"}

	realSysext = sample{name: "shared/capz-flatcar-sysext", load: shared("capz-flatcar-sysext.yaml"), variables: true, etcdDisk: "*-control-plane"}
	realPool   = sample{name: "shared/capz-machinepool", load: shared("capz-machinepool.yaml"), variables: true, etcdDisk: "*-control-plane"}
	realClass  = sample{name: "shared/capz-clusterclass", load: shared("capz-clusterclass.yaml"), variables: true, etcdDisk: "*-control-plane"}
	realChart8 = sample{name: "shared/cluster-azure-8", load: sharedChart("cluster-azure-8.yaml"), configuresNodes: true, etcdDisk: "test-wc-private", roomy: "*-def00-*"}

	samples = []sample{
		sysext, machinePool, classV1beta1, chartV1beta2,
		{name: "image-builder", load: ours("image-builder.yaml"), variables: true, etcdDisk: "*-control-plane"},
		{name: "private", load: ours("private.yaml"), variables: true, etcdDisk: "*-control-plane"},
		{name: "clusterclass-v1beta2", load: ours("clusterclass-v1beta2.yaml")},
		{name: "clusterclass-optional", load: ours("clusterclass-optional.yaml"), configuresNodes: true},
		{name: "chart-v1beta1", load: chart("api=v1beta1"), configuresNodes: true, etcdDisk: "shop"},

		realSysext, realPool, realClass, realChart8,
		{name: "shared/capz-flatcar", load: shared("capz-flatcar.yaml"), variables: true, etcdDisk: "*-control-plane"},
		{name: "shared/capz-private", load: shared("capz-private.yaml"), variables: true, etcdDisk: "*-control-plane"},
		{name: "shared/cluster-azure-2", load: sharedChart("cluster-azure-2.yaml"), configuresNodes: true, etcdDisk: "test-wc-private", roomy: "*-def00-*"},
	}
)

func ours(name string) func(*testing.T) []byte {
	return func(t *testing.T) []byte { return read(t, filepath.Join("testdata/manifests", name)) }
}

func chart(values string) func(*testing.T) []byte {
	return func(t *testing.T) []byte {
		return run(t, newHelm(t, "helm-3").command("template", "shop", "testdata/chart", "--set", values)).stdout
	}
}

// shared loads a published manifest, which the project does not keep.
func shared(name string) func(*testing.T) []byte {
	return func(t *testing.T) []byte {
		dir := filepath.Join(cmp.Or(os.Getenv("NODEAGENT_SHARED"), "../../../../shared"), "manifests")
		if _, err := os.Stat(dir); err != nil {
			t.Skip(err)
		}
		return read(t, filepath.Join(dir, name))
	}
}

// sharedChart adds what a management cluster would supply: the release's version and three Secrets.
func sharedChart(name string) func(*testing.T) []byte {
	return sharedChartWith(name, certificates(1500))
}

func sharedChartWith(name, ca string) func(*testing.T) []byte {
	return func(t *testing.T) []byte {
		// The older chart's empty address is refused by today's CRD, with or without nodeagent.
		text := strings.NewReplacer("version: vN/A", "version: v1.34.3", `advertiseAddress: ""`, "").Replace(string(shared(name)(t)))
		return []byte(text + secret("corp-ca", "ca.pem", ca) +
			secret("test-wc-private-teleport-join-token", "joinToken", "the chart's token") +
			secret("test-wc-private-encryption-provider-config", "encryption", "kind: EncryptionConfiguration\n"))
	}
}

func secret(name, key, content string) string {
	return fmt.Sprintf("\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s: %q}\n", name, key, content)
}

// certificates returns that many bytes in the layout of a PEM bundle.
func certificates(size int) string {
	line := strings.Repeat("MIIDdzCCAl+gAwIBAgIEAgAAuTANBgk/", 2) + "\n"
	one := "-----BEGIN CERTIFICATE-----\n" + strings.Repeat(line, 20) + "-----END CERTIFICATE-----\n"
	return strings.Repeat(one, size/len(one)+1)[:size]
}

// bootstrap returns the machines that Cluster API makes of the sample's manifests, before or after inject.
func (s sample) bootstrap(t *testing.T, manifests []byte, cluster string) []capitest.Machine {
	t.Helper()
	return capitest.Bootstrap(t, s.substitute(t, manifests, cluster), "--cluster-name", cluster)
}

func (s sample) substitute(t *testing.T, text []byte, cluster string) []byte {
	t.Helper()
	if !s.variables || !bytes.Contains(text, []byte("$")) {
		return text
	}
	args := []string{"substitute", "--var", "CLUSTER_NAME=" + cluster, "--var", "KUBERNETES_VERSION=v1.34.3", "--var", "WORKER_MACHINE_COUNT=2"}
	for name := range strings.FieldsSeq(`CLUSTER_CLASS_NAME CLUSTER_IDENTITY_NAME FLATCAR_VERSION AZURE_LOCATION AZURE_SUBSCRIPTION_ID
		AZURE_TENANT_ID AZURE_CLIENT_ID_USER_ASSIGNED_IDENTITY AZURE_CONTROL_PLANE_MACHINE_TYPE AZURE_NODE_MACHINE_TYPE`) {
		args = append(args, "--var", name+"=example")
	}
	out, err := capitest.Run(t, text, args...)
	must(t, err)
	return out
}
