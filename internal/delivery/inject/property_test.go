package inject

import (
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// someSpec returns a kubeadm config in one of the layouts that people write. Each comment starts with "# keep".
func someSpec(t *rapid.T) string {
	parts := []string{
		pick(t, "", ignition, additional("# keep inner\nsystemd:\n  units:  \n  - {name: own.service, mask: '${MASK:=true}'}")),
		pick(t, "", "files:\n", "files: [] # keep\n", "files: [{path: /a, permissions: '0644'}]\n",
			"files:\n  # keep\n  - path: /a\n    permissions: '0644'\n    content: |\n      text\n      # of the file\n\n  # keep too\n",
			"files:\n- {path: /etc/sysctl.d/a.conf, permissions: '0644', content: vm.overcommit_memory=1}\n"),
		pick(t, "", "preKubeadmCommands: []\n", "preKubeadmCommands:\n- echo ${A} '{{ b }}'\n  folded\n    # keep deep\n",
			"preKubeadmCommands: &commands\n- own\npostKubeadmCommands: *commands\n", "preKubeadmCommands: [systemctl restart containerd]\n",
			"postKubeadmCommands:\n# keep\n- own\n"),
		pick(t, "verbosity: 1\n", "users: [{name: ${USER}}]\n"),
	}
	return strings.Join(rapid.Permutation(parts).Draw(t, "order"), pick(t, "", "\n", "# keep between\n"))
}

// someManifests also returns the documents that must keep their bytes.
func someManifests(t *rapid.T) (manifests string, others []string) {
	var documents []string
	for i := range rapid.IntRange(1, 3).Draw(t, "objects") {
		name := fmt.Sprint("t", i)
		switch pick(t, "pool", "control plane", "list", "class") {
		case "control plane":
			documents = append(documents, strings.Replace(controlPlane(someSpec(t)), "shop", name, 1))
		case "list":
			documents = append(documents, "apiVersion: v1\nkind: List\nitems:\n-"+indent(worker(name, someSpec(t)), 2)[1:]+"- {kind: Other}\n")
		case "class":
			own := pick(t, "", ownPatch("  enabledIf: x\n", "{op: remove, path: /spec/template/spec/files}"), ownPatch("", "{op: add, path: /spec/template/spec/files, value: []}"))
			documents = append(documents, strings.NewReplacer("name: ta", "name: a"+name, "name: tb", "name: b"+name).Replace(
				join(class(own), worker("ta", someSpec(t)), worker("tb", someSpec(t)))))
		default:
			documents = append(documents, worker(name, someSpec(t)), user("MachineDeployment", "${C}-"+name, "${C}", "KubeadmConfigTemplate", name))
		}
		others = append(others, pick(t, "# only a comment\n", "kind:   ConfigMap\ndata: {a:   \"\\x41\"}\n\n\n", "kind: Secret\nstringData:\n    k: &a 'v'  \n",
			"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec:    {cidr: [${CIDR}]}\n"))
	}
	manifests = join(rapid.Permutation(append(documents, others...)).Draw(t, "documents")...)
	if rapid.Bool().Draw(t, "CRLF") {
		for i := range others {
			others[i] = strings.ReplaceAll(others[i], "\n", "\r\n")
		}
		manifests = strings.ReplaceAll(manifests, "\n", "\r\n")
	}
	return manifests, others
}

func someOptions(t *rapid.T, replace, hashNames bool) Options {
	opts := options(pick(t, "", "profile: upstream\n") + pick(t, "", withTeleport) + pick(t, "", "cluster: {name: shop, private: true}\n") +
		pick(t, "", "disks: {data: [{lun: 3, label: data, mountPoint: /var/lib/data}]}\n", "disks: {local: {use: [containerd, pods]}}\n") +
		pick(t, "", "auditd: {enabled: true, rules: ['-w /$HOME/{{x}} -p w']}\n", "hardening: {maskUnits: {a.service: true}}\n") +
		pick(t, "", "node:\n  labels:\n"+manyLabels) +
		pick(t, "", "trust: {certificates: {corp: {file: /etc/nodeagent/secrets/corp.pem}}}\ntime: {servers: [ntp.example.com]}\n") +
		pick(t, "", "memory: {hugePages: {2Mi: 64Mi}, swap: {size: 1Gi}}\n", "containerd: {cdi: true, rlimits: {nofile: {soft: 9, hard: 9}}}\n") +
		pick(t, "", someCustom(t)))
	opts.Replace, opts.HashNames, opts.Secrets.SecretName = replace, hashNames, pick(t, "", "${C}-node")
	if rapid.Bool().Draw(t, "download") {
		opts.Binary = delivery.Binary{URL: "https://files.example.com/nodeagent", SHA512: strings.Repeat("0", 128)}
	}
	return opts
}

// someText is what a templating step on the way to a node would rewrite.
func someText(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{"${HOME}", "$$", "$", "{{ ds.x }}", "{% raw %}", "{#", "%H", "é☃", " ", "\t", "\n", "\r\n", "#", "'", `"`, `\`, "x", strings.Repeat("y", 6000)})
	return strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "text"), "")
}

func someCustom(t *rapid.T) string {
	return fmt.Sprintf("files: {/etc/own: {content: %q}, /etc/token: {secret: {file: /etc/nodeagent/secrets/own}}}\n"+
		"units: {mine.service: {enabled: true, content: \"[Service]\\nExecStart=/bin/echo $$ ${B} %%%%\\n[Install]\\nWantedBy=multi-user.target\"}}\n", someText(t))
}

// deliveredConfig joins the config's entries as the node does.
func deliveredConfig(spec *yamledit.Node) string {
	var text []byte
	for _, f := range spec.Items("files") {
		switch {
		case !strings.HasPrefix(f.Text("path"), "/etc/nodeagent/config.yaml"):
		case f.Text("encoding") == "":
			text = append(text, f.Text("content")...)
		default:
			text, _ = base64.StdEncoding.AppendDecode(text, []byte(f.Text("content")))
		}
	}
	return string(text)
}

func TestUsersTextIsDeliveredAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := someText(t)
		out, _ := mustInject(t, worker("a", pick(t, ignition, "verbosity: 1")), options(fmt.Sprintf("files: {/etc/own: {content: %q}}\n", text)))
		spec := specOf(t, out, "a")
		loaded := config.Load(sources(deliveredConfig(spec)))
		if got := loaded.Config.Files["/etc/own"].Content; got == nil || *got != text {
			t.Fatalf("%q does not arrive in\n%s", text, out)
		}
		for _, f := range spec.Items("files") {
			if content := f.Text("content"); len(content) > 10240 || strings.ContainsAny(content, "${") {
				t.Fatalf("%s would be refused or rewritten:\n%s", f.Text("path"), content)
			}
		}
	})
}

// manyLabels make a config of more than 10 KB.
var manyLabels = func() (text string) {
	for i := range 200 {
		text += fmt.Sprintf("    label-%d: %s\n", i, strings.Repeat("x", 50))
	}
	return text
}()

func TestProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		manifests, others := someManifests(t)
		replace, hashNames := rapid.Bool().Draw(t, "replace"), rapid.Bool().Draw(t, "hash")
		a, b := someOptions(t, replace, hashNames), someOptions(t, replace, hashNames)

		out, _ := mustInject(t, manifests, b)
		if again := Inject(sources(out), b); string(again.Output) != out || len(again.Changes) > 0 {
			t.Fatalf("a second run changes %v:\n%s", again.Changes, cmp.Diff(out, string(again.Output)))
		}
		for _, other := range others {
			if !strings.Contains(out, other) {
				t.Fatalf("%q has not kept its bytes in\n%s", other, out)
			}
		}
		for _, text := range []string{"# keep", "${A} '{{ b }}'", "${MASK:=true}", "${USER}"} {
			if strings.Count(out, text) != strings.Count(manifests, text) {
				t.Fatalf("%q is lost or repeated in\n%s", text, out)
			}
		}
		if crlf := strings.Count(out, "\r\n"); crlf > 0 && crlf != strings.Count(out, "\n") {
			t.Fatalf("the line ends are mixed in %q", out)
		}
		first, _ := mustInject(t, manifests, a)
		if second, _ := mustInject(t, first, b); second != out {
			t.Fatalf("A and then B is not B:\n%s", cmp.Diff(out, second))
		}
	})
}

// FuzzInject wants a refusal, or output that a second run leaves alone.
func FuzzInject(f *testing.F) {
	f.Add(readFile(f, "testdata/chart.yaml"))
	f.Add(withTemplates(class(ownPatch("", "{op: remove, path: /spec/template/spec/files}"))))
	f.Add(controlPlane(additional("storage: {disks: [{device: /dev/disk/azure/scsi1/lun0}]}")))
	opts := options(withTeleport)
	opts.Replace, opts.HashNames = true, true
	f.Fuzz(func(t *testing.T, manifests string) {
		first := Inject(sources(manifests), opts)
		if len(first.Problems.Errors()) > 0 {
			return
		}
		if second := Inject(sources(string(first.Output)), opts); len(second.Changes) > 0 {
			t.Errorf("a second run changes:\n%s", cmp.Diff(string(first.Output), string(second.Output)))
		}
	})
}
