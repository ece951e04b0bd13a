package helmimport

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func customValues(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/custom.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// shipper is what Helm 3 renders of custom.yaml with cluster 7.0.0.
const shipper = `[Unit]
Description=Ship logs
DefaultDependencies=yes
After=containerd.service
After=network-online.target
Before=kubelet.service
PartOf=containerd.service
Requires=containerd.service
Upholds=iscsid.service
Wants=network-online.target
BindsTo=containerd.service
[Service]
Environment="TEAM=caffè ${X} $$ 100%%"
EnvironmentFile=-/etc/default/shipper
Type=simple
RemainAfterExit=no
Restart=always
ExecStart=/opt/bin/ship.sh --host %H
Nice=5
RestartSec=3

[Install]
WantedBy=multi-user.target
`

func TestCustomFilesAndUnits(t *testing.T) {
	l, report := imported(t, payments8, sample(t), customValues(t))
	c := l.Config
	equal(t, "units", slices.Sorted(maps.Keys(c.Units)), []string{"containerd.service", "shipper.service"})
	equal(t, "the unit", *c.Units["shipper.service"].Content, shipper)
	equal(t, "its drop-ins", c.Units["shipper.service"].DropIns, map[string]string{"10-workers.conf": "[Service]\nCPUQuota=20%\n"})
	equal(t, "masks", c.Hardening.MaskUnits, map[string]bool{"rpcbind.service": true})
	equal(t, "files", slices.Sorted(maps.Keys(c.Files)), []string{"/opt/bin/ship.sh"})
	f := c.Files["/opt/bin/ship.sh"]
	equal(t, "the file", []string{f.Secret.File, f.Mode, f.Owner}, []string{secretsDir + "opt-bin-ship.sh", "0750", "root:core"})
	equal(t, "the CA", c.Trust.Certificates["corp"].File, secretsDir+"corp.pem")
	equal(t, "time servers", c.Time.Servers, []string{"ntp1.example.com", "ntp2.example.com"})
	contains(t, report, "Secret shop-files/ship", "announce.service: its additionalFields are a template", "kubeadm.service: it belongs to kubeadm",
		"/opt/bin/announce.sh: a unit that stays", "/etc/shop/node.env: a command changes it", "80-shop.conf: the first boot reads it")
	if strings.Contains(report, "warning") {
		t.Errorf("something is lost:\n%s", report)
	}
	_, files := render(t, l)
	contains(t, strings.ReplaceAll(files["/etc/containerd/config.toml"], `"`, "'"), "enable_cdi = true", "cdi_spec_dirs = ['/etc/cdi', '/opt/cdi']", "level = 'debug'")

	l, _ = imported(t, Options{ControlPlane: true, ChartVersion: "8"}, sample(t), customValues(t))
	if c = l.Config; len(c.Files) > 0 || len(c.Units) != 1 || c.Units["shipper.service"].DropIns != nil {
		t.Errorf("the control plane has what is the workers':\n%s", l.YAML())
	}
}

func withFiles(commands string, entries ...string) string {
	return "cluster: {internal: {advancedConfiguration: {preKubeadmCommands: [" + commands + "], files: [" + strings.Join(entries, ", ") + "]}}}"
}

func secretAt(path string) string {
	return "{path: " + path + ", permissions: '0600', contentFrom: {secret: {name: s, key: k}}}"
}

func withUnits(entries string) string {
	return "cluster: {providerIntegration: {kubeadmConfig: {ignition: {containerLinuxConfig: {additionalConfig: {systemd: {units: [" + entries + "]}}}}}}}"
}

func TestWhereFilesAndUnitsGo(t *testing.T) {
	const service = "service: {type: oneshot, remainAfterExit: 'yes', execStart: [/bin/true]}"
	ca := secretAt("/etc/ssl/certs/a.pem")
	for _, c := range []struct{ layer, carried, said string }{
		{withFiles("", ca), "[/etc/ssl/certs/a.pem] [] []", ""},
		{withFiles("sudo update-ca-certificates", ca), "[] [a] []", ""},
		{withFiles("update-ca-certificates, cat /etc/ssl/certs/a.pem", ca), "[/etc/ssl/certs/a.pem] [a] []", ""},
		{withFiles("", secretAt("/a/b"), secretAt("/a-b")), "[/a-b /a/b] [] []", "secrets/a-b-2=s/k"},
		{withFiles("", "{path: /a, encoding: base64, content: YQ==}"), "[/a] [] []", ""},
		{withFiles("", "{path: /a, encoding: base64, contentFrom: {secret: {name: s, key: k}}}"), "[/a] [] []", "which does not decode it"},
		{withFiles("", "{path: /a, append: true, content: a}"), "[] [] []", "/a: it is appended"},
		{withFiles("", secretAt("/usr/bin/a")), "[] [] []", `stays in the manifests: "/usr/bin/a" is in the read-only image`},
		{withFiles("", secretAt("/etc/teleport.yaml")), "[] [] []", "is nodeagent's"},
		{withFiles("", secretAt("/etc/kubernetes/patches/etcd.yaml")), "[] [] []", "it belongs to kubeadm"},
		{withFiles("chmod +x /a", secretAt("/a")), "[] [] []", "a command changes it"},

		{withUnits("{name: a.service, enabled: true, contents: {" + service + "}}"), "[] [] [a.service]", ""},
		{withUnits("{name: iscsid.service, enabled: true}"), "[] [] [iscsid.service]", "image lacks iscsid.service no longer joins"},
		{withUnits("{name: kubelet.service, enabled: true}"), "[] [] []", "kubelet.service: kubelet.service is set up by"},
		{withUnits("{name: a.mount, contents: {mount: {what: /dev/sdc, where: /a}}}"), "[] [] []", "a mount has to be there"},
		{withUnits("{name: a.service, contents: {unit: {description: a, before: [network.target]}, " + service + "}}"), "[] [] []", "it starts earlier"},
		{withUnits("{name: a.service, contents: {" + service + "}}, {name: b.service, contents: {unit: {description: b, requires: [a.service]}, " + service + "}}, " +
			`{name: kubeadm.service, dropins: [{name: a.conf, contents: "[Unit]\nRequires=b.service"}]}`), "[] [] []", "a.service: b.service stays there"},
		{withUnits(`{name: a.service, dropins: [{name: a.conf, contents: "[Service]\nEnvironment=PASSWORD=hunter2"}]}`), "[] [] [a.service]", "seems to hold a credential"},
		{withUnits("{name: a.service, contents: {" + service + ", timer: {onCalendar: daily}}}"), "[] [] [a.service]", `"timer" is not a known setting`},
	} {
		l, report := imported(t, payments, sample(t), c.layer)
		carried := fmt.Sprint(slices.Sorted(maps.Keys(l.Config.Files)), slices.Sorted(maps.Keys(l.Config.Trust.Certificates)), slices.Sorted(maps.Keys(l.Config.Units)))
		if carried != c.carried || !strings.Contains(report, c.said) || strings.Contains(report, "hunter2") {
			t.Errorf("%s\n carries %s, want %s with %q in:\n%s", c.layer, carried, c.carried, c.said, report)
		}
	}
}

func TestNTPDStaysTheTimeDaemon(t *testing.T) {
	const systemd = "cluster: {providerIntegration: {components: {systemd: {timesyncd: {ntp: [t.example]}, ntpd: "
	l, report := imported(t, payments8, sample(t), systemd+"{enabled: true, servers: [{address: n.example, minpoll: 4}]}}}}}")
	equal(t, "servers", l.Config.Time.Servers, []string{"n.example"})
	equal(t, "masks", l.Config.Hardening.MaskUnits, map[string]bool{"chronyd.service": true, "systemd-timesyncd.service": true})
	equal(t, "enabled", l.Config.Units["ntpd.service"].Enabled, new(true))
	contains(t, report, "minpoll: not carried over")

	l, _ = imported(t, payments8, sample(t), systemd+"{enabled: false, servers: [{address: n.example}]}}}}}")
	equal(t, "servers", l.Config.Time.Servers, []string{"t.example"})

	_, report = convert(payments8, sample(t), systemd+"{enabled: true, servers: [{address: 'n:123'}]}}}}}")
	contains(t, report, `ntpd.servers[0]: "n:123" is not a host name`)
}
