package observe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/sdbus/sdbustest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const dropIn = "/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf"

// observer sees only the given files, and a systemd that has the given units.
func observer(t *testing.T, files map[string]string, units ...systemd.UnitStatus) *Observer {
	t.Helper()
	root := tree.New(t.TempDir())
	for name, content := range files {
		host := root.Host(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(host), 0o755), os.WriteFile(host, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	server := sdbustest.Start(t, func(string, []any) sdbustest.Reply { return sdbustest.Units(units...) })
	return &Observer{root: root, bus: server.Bus(t)}
}

func prints(out string, err error) command.Runner {
	return func(context.Context, time.Duration, string, ...string) ([]byte, error) { return []byte(out), err }
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s); want %s with %q", err, fault.CodeOf(err), code, text)
	}
}

func TestSysctl(t *testing.T) {
	o := observer(t, map[string]string{"/proc/sys/net/ipv4/ip_local_port_range": "32768\t60999\n"})
	if got, err := o.Sysctl("net.ipv4.ip_local_port_range"); got != "32768 60999" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := o.Sysctl("net.ipv6.conf.all.forwarding"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing key gave %v", err)
	}
}

func TestModuleLoaded(t *testing.T) {
	o := observer(t, map[string]string{
		"/sys/module/br_netfilter/refcnt":    "0",
		"/proc/sys/kernel/osrelease":         "6.6.1\n",
		"/lib/modules/6.6.1/modules.builtin": "kernel/fs/ext4/ext4.ko\nkernel/drivers/md/dm-mod.ko\n",
	})
	for name, want := range map[string]bool{"br-netfilter": true, "dm_mod": true, "ext4": true, "ext": false, "overlay": false} {
		if got := o.ModuleLoaded(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestMounted(t *testing.T) {
	o := observer(t, map[string]string{"/proc/self/mountinfo": "2 1 8:16 / /mnt/data rw - ext4 /dev/sdb rw\n"})
	if err := os.Symlink("mnt/data", o.root.Host("/data")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]bool{"/mnt/data/": true, "/data": true, "/mnt": false, "/mnt/data/x": false} {
		if got, err := o.Mounted(dir); got != want || err != nil {
			t.Errorf("%s: got %t, %v", dir, got, err)
		}
	}
}

func TestUnits(t *testing.T) {
	o := observer(t, nil,
		systemd.UnitStatus{Name: "ssh.service", LoadState: "loaded", ActiveState: "inactive", SubState: "dead", JobId: 3, JobType: "start"},
		systemd.UnitStatus{Name: "a.service", LoadState: "masked", ActiveState: "active", SubState: "running"})
	got, err := o.Units(t.Context(), "sshd.service", "a.service")
	want := []facts.UnitStatus{
		{Name: "sshd.service", Load: "loaded", Active: "inactive", Sub: "dead", Job: "start"},
		{Name: "a.service", Load: "masked", Active: "active", Sub: "running"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	_, err = o.Units(t.Context(), "sshd.service", "not a unit", "a.service")
	wantFault(t, err, fault.UnitFailed, "not valid")
}

func TestAnActiveContainerdMustStillAnswer(t *testing.T) {
	o := observer(t, nil, systemd.UnitStatus{ActiveState: "active"})
	o.criReady = func(context.Context) error { return errors.New("unknown service") }
	wantFault(t, o.Healthy(t.Context(), desired.Containerd), fault.Unhealthy, "containerd.service is not healthy: unknown service")
	if err := o.Healthy(t.Context(), "teleport.service"); err != nil {
		t.Errorf("any other active unit: %v", err)
	}
}

func TestKubeletHealth(t *testing.T) {
	ask := func(status int) error {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "[-]syncloop failed\nat "+r.URL.Path, status)
		}))
		defer server.Close()
		address := netip.MustParseAddrPort(server.Listener.Addr().String())
		config := fmt.Sprintf("healthzBindAddress: %q\nhealthzPort: %d\n", address.Addr(), address.Port())
		o := observer(t, map[string]string{dropIn: config})
		if got := healthzAddress(o.root); got != address {
			t.Fatalf("would ask %s, not the test's server", got)
		}
		return o.Healthy(t.Context(), desired.Kubelet)
	}
	if err := ask(http.StatusOK); err != nil {
		t.Error(err)
	}
	wantFault(t, ask(http.StatusInternalServerError), fault.Unhealthy, "answered 500: [-]syncloop failed at /healthz")
}

func TestKubeletWithoutHealthz(t *testing.T) {
	o := observer(t, map[string]string{dropIn: "healthzPort: 0"}, systemd.UnitStatus{ActiveState: "activating", SubState: "auto-restart"})
	if got := healthzAddress(o.root); got.Port() != 0 {
		t.Fatalf("would ask %s", got)
	}
	wantFault(t, o.Healthy(t.Context(), desired.Kubelet), fault.Unhealthy, "kubelet.service is activating (auto-restart)")
}

func TestHealthzAddress(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"127.0.0.1:10248": nil,
		"[::1]:2":         {paths.KubeletConfig: "healthzBindAddress: '::1'\nhealthzPort: 1", dropIn: `{"healthzPort": 2}`},
		"127.0.0.1:3":     {paths.KubeletConfig: "healthzBindAddress: 0.0.0.0\nhealthzPort: 3", dropIn: "maxPods: 9", dropIn + ".bak": "healthzPort: 4"},
		"127.0.0.1:5":     {paths.KubeletConfig: "healthzPort: 5", dropIn: "{"},
		"127.0.0.1:6":     {dropIn: "healthzPort: 5", facts.KubeadmFlags: "KUBELET_KUBEADM_ARGS=--healthz-port=6"},
	} {
		if got := healthzAddress(observer(t, files).root); got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLogs(t *testing.T) {
	o := &Observer{run: prints("one\ntwo\n\nthree\n", nil)}
	if got := o.Logs(t.Context(), desired.Kubelet, 2); !slices.Equal(got, []string{"two", "three"}) {
		t.Errorf("got %q", got)
	}
}

func TestLogsReachTheCauseOfAPanic(t *testing.T) {
	o := &Observer{run: prints(`Started kubelet.service.
panic: unrecognized feature gate: NoSuchGate

goroutine 1 [running]:
github.com/spf13/cobra.(*Command).Execute(...)
	github.com/spf13/cobra@v1.9.1/command.go:1071
main.main()
	k8s.io/kubernetes/cmd/kubelet/kubelet.go:37 +0x2a
kubelet.service: Failed with result 'exit-code'.
`, nil)}
	want := []string{"panic: unrecognized feature gate: NoSuchGate", "kubelet.service: Failed with result 'exit-code'."}
	if got := o.Logs(t.Context(), desired.Kubelet, 2); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAuditEnabled(t *testing.T) {
	for status, want := range map[string]bool{"enabled 0": false, "enabled 1": true, "enabled 2": true} {
		if got, err := (&Observer{run: prints(status+"\nfailure 1\npid 0\n", nil)}).AuditEnabled(t.Context()); got != want || err != nil {
			t.Errorf("%s: got %t, %v", status, got, err)
		}
	}
}

func TestAuditRules(t *testing.T) {
	for out, want := range map[string][]string{"No rules\n": nil, "-w /a -p wa\n-w /b -p x\n": {"-w /a -p wa", "-w /b -p x"}} {
		if got, err := (&Observer{run: prints(out, nil)}).AuditRules(t.Context()); !slices.Equal(got, want) || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	_, err := (&Observer{run: prints("", command.ErrNotInstalled)}).AuditRules(t.Context())
	wantFault(t, err, fault.Audit, "not installed")
}
