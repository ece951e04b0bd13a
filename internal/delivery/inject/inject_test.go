package inject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	ignition     = "format: ignition\n"
	withTeleport = "teleport: {proxyServer: 'teleport.example.com:443', joinToken: {file: /etc/nodeagent/secrets/token}}\n"
	etcdDisk     = "disks: {data: [{lun: 0, label: etcd_disk, mountPoint: /var/lib/etcddisk}]}\n"
)

func additional(text string) string {
	return ignition + "ignition:\n  containerLinuxConfig:\n    additionalConfig: |\n" + indent(text, 6)
}

func TestIdentityComesFromTheManifests(t *testing.T) {
	pool := func(name, cluster, template string) string {
		return user("MachineDeployment", name, cluster, "KubeadmConfigTemplate", template)
	}
	for name, c := range map[string]struct{ manifests, config, object, want, warning string }{
		"a pool":    {join(worker("t", ignition), pool("shop-payments", "shop", "t")), "", "t", "cluster: name: 'shop' node: role: worker pool: 'payments'", ""},
		"variables": {join(worker("t", ignition), pool("${CLUSTER_NAME}-md-0", "${CLUSTER_NAME}", "t")), "", "t", "cluster: name: '${CLUSTER_NAME}' node: role: worker pool: 'md-0'", ""},
		"a configured cluster wins, and a pool does not": {
			join(worker("t", ignition), pool("shop-a", "shop", "t")), "cluster: {name: other}\nnode: {pool: b}", "t", "node: role: worker pool: 'a'", `node.pool is "b"`},
		"a template alone":  {worker("shop-web", ignition), "cluster: {name: shop}", "shop-web", "node: role: worker pool: 'web'", ""},
		"a shared template": {join(worker("t", ignition), pool("shop-a", "shop", "t"), pool("shop-b", "shop", "t")), "", "t", "cluster: name: 'shop' node: role: worker pool: ''", "2 pools share it"},
		"a control plane":   {controlPlane(ignition), "node: {role: worker, pool: a}", "shop", "node: role: control-plane pool: ''", `node.role is "worker"`},
	} {
		t.Run(name, func(t *testing.T) {
			out, problems := mustInject(t, c.manifests, options(c.config))
			if got := strings.Join(strings.Fields(findFile(specOf(t, out, c.object), paths.Identity).Text("content")), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			has(t, problems, c.warning)
		})
	}
}

func TestRefusals(t *testing.T) {
	file := func(path, content string) string {
		return fmt.Sprintf("files:\n- {path: %s, permissions: '0644', content: %q}\n", path, content)
	}
	for want, c := range map[string]struct{ manifests, config string }{
		"nothing to inject into":                                             {"kind: ConfigMap\n", ""},
		"1.yaml:3:1: a tab":                                                  {"kind: KubeadmConfig\nspec:\n\ta: 1\n", ""},
		`does not know the API version "v1"`:                                 {strings.Replace(worker("t", ignition), "v1beta1", "v1", 1), ""},
		"1.yaml:8: KubeadmConfigTemplate t: files is not a list":             {worker("t", "files: ${FILES}"), ""},
		"1.yaml:10: KubeadmConfigTemplate t: /a has no permissions":          {worker("t", ignition+"files:\n- {path: /a, content: x}"), ""},
		"/a has no mode, so with strict":                                     {worker("t", additional("storage: {files: [{path: /a}]}")+"    strict: true"), ""},
		"1.yaml:12: KubeadmConfigTemplate t: /a is written twice":            {worker("t", additional("storage: {links: [{path: /a}]}")+file("/a", "x")), ""},
		"1.yaml:13: KubeadmConfigTemplate t: additionalConfig: invalid YAML": {worker("t", additional("a: 1\nb: c: d")), ""},
		"Ignition refuses own: invalid systemd unit extension":               {worker("t", additional("systemd: {units: [{name: own}]}")), ""},
		"Ignition refuses a.conf: its text is not a systemd unit":            {worker("t", additional("systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: '[Service'}]}]}")), ""},
		"Ignition refuses etc/a: path not absolute":                          {worker("t", ignition+file("etc/a", "x")), ""},
		"since Cluster API writes it too":                                    {worker("t", ignition+file("/etc/kubeadm.yml", "x")), ""},
		"1.yaml:10: KubeadmConfigTemplate t: this is a cloud-init":           {worker("t", ignition+file("/a", "{{ ds.meta_data.hostname }}")), ""},
		"cloud-init template":                                                {worker("t", ignition+`joinConfiguration: {nodeRegistration: {name: '{{ ds.meta_data.hostname }}'}}`), ""},
		"/etc/nodeagent/config.yaml conflicts":                               {worker("t", file("/etc/nodeagent/config.yaml", "x")), ""},
		"etcd keeps its data in /var/lib/etcd,":                              {controlPlane(ignition), etcdDisk},
		"would never get bootstrap data":                                     {join(worker("t", ignition), user("MachinePool", "p", "shop", "KubeadmConfigTemplate", "t")), ""},
		"largest: /a (60":                                                    {worker("t", ignition+file("/a", strings.Repeat(" ", 20000))+"preKubeadmCommands: ["+strings.Repeat("x", 2000)+"]"), ""},
		"as node.pool: the label":                                            {worker(strings.Repeat("p", 62), ignition), "cluster: {name: shop}"},
		"config.yaml:3:11: kubelet:":                                         {worker("t", ignition), "kubelet: {maxPodz: 1}"},
		"1.yaml:1: KubeadmConfigTemplate t: kubelet: kubelet 1.28 is too old": {
			join(worker("t", ignition), strings.Replace(user("MachineDeployment", "p", "shop", "KubeadmConfigTemplate", "t"), "1.34.3", "1.28.0", 1)), ""},
	} {
		t.Run(want, func(t *testing.T) {
			result := Inject(sources(c.manifests), options(c.config))
			if has(t, result.Problems.Errors(), want); result.Output != nil {
				t.Error("there is output")
			}
		})
	}
}

func TestOthersPassThrough(t *testing.T) {
	others := join(
		worker("win", "files: [{path: 'C:/k/a.ps1'}]"),
		worker("win2", "users: []"), user("MachineDeployment", "p", "shop", "KubeadmConfigTemplate", "win2"),
		"apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: AzureMachineTemplate\nmetadata: {name: vm}\nspec: {template: {spec: {osDisk: {osType: Windows}}}}\n",
		"apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3\nkind: TalosConfigTemplate\nmetadata: {name: talos}\n",
		"kind: ConfigMap\ndata:\n${NOT_YET_YAML}\n  x: [\n")
	out, problems := mustInject(t, join(others, worker("t", ignition)), options(""))
	if !strings.HasPrefix(out, others) {
		t.Errorf("they were changed:\n%s", out)
	}
	has(t, problems, "win: left as it is: it is for Windows", "win2: left as it is", "talos: left as it is")
}

func TestSeveralFiles(t *testing.T) {
	pool := strings.TrimSuffix(user("MachineDeployment", "shop-a", "shop", "KubeadmConfigTemplate", "t"), "\n")
	opts := options("")
	opts.HashNames = true
	objects := objectsOf(t, string(Inject(sources("\ufeff"+pool, "\ufeff# second\n"+worker("t", ignition)), opts).Output))
	if len(objects) != 2 || len(objects[1].references) != 1 || objects[1].name == "t" {
		t.Errorf("the pool does not refer to the renamed template: %+v", objects)
	}
}

func TestOnlyAndFor(t *testing.T) {
	opts := options(withTeleport)
	opts.Only = []string{"*-gpu-*", "web"}
	opts.For = []Layer{{"*-gpu-*", sources("kubelet: {maxPods: 30}\nteleport: null")}, {"typo", nil}}
	opts.Secrets.SecretFrom = map[string]delivery.SecretKey{"/etc/nodeagent/secrets/token": {Name: "teleport", Key: "join"}}
	out, problems := mustInject(t, join(worker("a-gpu-1", ignition), worker("web", ignition), worker("db", ignition)), opts)
	gpu, web := specOf(t, out, "a-gpu-1"), specOf(t, out, "web")
	has(t, findFile(gpu, "/etc/nodeagent/config.yaml").Text("content"), "maxPods: 30")
	lacks(t, findFile(web, "/etc/nodeagent/config.yaml").Text("content"), "maxPods")
	if token := "/etc/nodeagent/secrets/token"; findFile(gpu, token) != nil || findFile(web, token).Text("contentFrom", "secret", "key") != "join" {
		t.Error("the token is not with the pool that has Teleport, and that alone")
	}
	has(t, out, worker("db", ignition))
	has(t, problems, `--for "typo" matches no object`)

	opts.Only = []string{"nothing"}
	has(t, Inject(sources(out), opts).Problems.Errors(), "--only matches nothing", `"web"`)
}

func TestTheOperatorsOwnSecretFileStays(t *testing.T) {
	opts := options(withTeleport)
	opts.Secrets.SecretName = "ours"
	out, problems := mustInject(t, worker("t", "files:\n- {path: /etc/nodeagent/secrets/token, contentFrom: {secret: {name: theirs, key: k}}}"), opts)
	lacks(t, out, "ours")
	lacks(t, problems, "not delivered")
}

func TestWarnings(t *testing.T) {
	download := options("")
	download.Binary = delivery.Binary{URL: "https://files.example.com/nodeagent", SHA512: strings.Repeat("0", 128)}
	for _, manifests := range []string{worker("t", ignition), withTemplates(class(""))} {
		out, _ := mustInject(t, manifests, download)
		_, problems := mustInject(t, out, options(""))
		has(t, problems, "will no longer download nodeagent")
	}
	opts := options("")
	opts.Only = []string{"t", "absent", "typo"}
	_, problems := mustInject(t, join(worker("t", ignition), user("MachineDeployment", "p", "shop", "KubeadmConfigTemplate", "absent")), opts)
	has(t, problems, "MachineDeployment p: its KubeadmConfigTemplate absent is not in the input", `--only "typo" matches no object`)
}

func TestReplaceTakesOutRendersOutput(t *testing.T) {
	old := options(withTeleport + etcdDisk + "kubelet: {maxPods: 9}")
	loaded := config.Load(old.Config)
	in := delivery.InputOf(loaded, loaded.YAML(), pipeline.Compile(loaded, old.Facts, pipeline.Options{}))
	in.Binary = delivery.Binary{URL: "https://files.example.com/nodeagent", SHA512: strings.Repeat("0", 128)}
	for _, format := range []string{delivery.BootstrapIgnition, delivery.BootstrapCloudConfig} {
		rendered, _, err := delivery.Render(in, delivery.ClusterAPI{Name: "t", Bootstrap: format, APIVersion: delivery.V1Beta1})
		if err != nil {
			t.Fatal(err)
		}
		opts := options("")
		opts.Replace = true
		out, problems := mustInject(t, string(rendered), opts)
		lacks(t, out, "/teleport", "name: teleport", "fetch", "etcddisk", "systemctl")
		has(t, problems, "kubelet.maxPods", "lost: the download of the binary")
	}
}

func TestHashNames(t *testing.T) {
	name := func(manifests, config string) string {
		opts := options(config)
		opts.HashNames = true
		out, _ := mustInject(t, manifests, opts)
		return objectsOf(t, out)[0].name
	}
	plain := worker("t", ignition+"verbosity: 1")
	if a, b := name(plain, ""), name(worker("t", "# comment\n'verbosity':   1\n"+ignition), ""); a != b {
		t.Errorf("layout changes the name: %s, %s", a, b)
	}
	if a := name(plain, ""); a == name(plain, "kubelet: {maxPods: 9}") || a == name(worker("t", ignition+"verbosity: 2"), "") {
		t.Errorf("a change keeps the name %s", a)
	}
	if got := name(controlPlane(ignition), ""); got != "shop" {
		t.Errorf("a control plane was renamed to %s", got)
	}
	_, problems := mustInject(t, worker(name(plain, ""), ignition), options(""))
	has(t, problems, "its content changes but its name does not")
}

func TestReplaceOnAChart(t *testing.T) {
	chart := readFile(t, "testdata/chart.yaml")
	opts := options(withTeleport + `proxy: {https: "http://proxy.example.com:3128"}
containerd: {registries: {docker.io: {mirrors: [{endpoint: "https://mirror.example.com"}]}}}
`)
	opts.For = []Layer{{"shop", sources(etcdDisk + "cluster: {private: true}")}}
	has(t, Inject(sources(chart), opts).Problems.Errors(), "1.yaml:56: KubeadmConfigTemplate shop-payments-7c1e9: the unit teleport.service conflicts", "the mount on /var/lib/etcddisk conflicts")

	opts.Replace = true
	out, problems := mustInject(t, chart, opts)
	_, objects, _ := strings.Cut(out, "kind: Cluster\n")
	lacks(t, objects, "tune", "teleport start   ", "node-labels", "patches", "restart containerd", "export", "shop-containerd", "joinToken}", "diskSetup", "mounts", "lun0", ">> /etc/hosts")
	has(t, objects, "units:   \n                # Nodes are replaced, never updated.\n                - name: update-engine.service\n", "EnvironmentFile=/run/metadata/*\n      joinConfiguration:",
		"envsubst", "# The company's CA.\n        - update-ca-certificates\n", "azure.json", "cloud-provider: external")
	has(t, problems, "lost: net.ipv4.conf.all.rp_filter", "lost: credentials for old.example.com, enable_cdi, the mirror old.example.com of docker.io", "changed: kubeReserved.cpu")
	lacks(t, problems, "url-password", "toml-password", "gpasswd")
	if specOf(t, out, "shop").Get("ignition") != nil {
		t.Error("an empty ignition section is left")
	}
}
