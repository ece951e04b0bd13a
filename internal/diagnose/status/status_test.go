package status

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const tokenSecret = "0123456789abcdef"

// rig is a node whose join has failed, with an API server and a mirror on loopback.
type rig struct {
	*diagnosetest.Node
	api, mirror *httptest.Server
	requests    atomic.Int32

	skew                time.Duration
	signedID, signedKey string
	mirrorStatus        int
	pauseMissing        bool
}

func newRig(t *testing.T) *rig {
	r := &rig{signedID: "abcdef", signedKey: tokenSecret, mirrorStatus: http.StatusOK}
	r.api = httptest.NewUnstartedServer(http.HandlerFunc(r.serveAPI))
	r.api.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.api.StartTLS()
	r.mirror = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r.requests.Add(1)
		w.WriteHeader(r.mirrorStatus)
	}))
	registry := httptest.NewServer(r.mirror.Config.Handler)
	t.Cleanup(registry.Close)
	t.Cleanup(r.api.Close)
	t.Cleanup(r.mirror.Close)
	// The registry itself is on loopback too, as the last place from which the pause image could come.
	r.Node = diagnosetest.New(t, fmt.Sprintf("containerd:\n  sandboxImage: %s/pause:3\n  registries: {%[1]q: {mirrors: [{endpoint: %q}]}}\n"+
		"disks: {data: [{lun: 1, label: scratch, mountPoint: /scratch}]}\n", registry.Listener.Addr(), r.mirror.URL))
	r.remove(facts.KubeletKubeconfig)
	r.pin("")
	r.States[paths.KubeadmUnit] = "failed/failed"
	return r
}

func (r *rig) remove(name string) { _ = os.RemoveAll(r.Root.Host(name)) }

func (r *rig) pin(hash string) {
	if hash == "" {
		hash = fmt.Sprintf("%x", sha256.Sum256(r.api.Certificate().RawSubjectPublicKeyInfo))
	}
	r.Write("/etc/kubeadm.yml", fmt.Sprintf("kind: JoinConfiguration\ndiscovery:\n  bootstrapToken: {token: abcdef.%s, apiServerEndpoint: %q, caCertHashes: ['sha256:%s']}\n",
		tokenSecret, r.api.Listener.Addr(), hash))
}

func (r *rig) join() {
	r.Write(facts.KubeletKubeconfig, "kind: Config\n")
	r.Write(facts.BootstrapSentinel, "success\n")
	r.States[paths.KubeadmUnit] = "inactive/dead"
}

func (r *rig) serveAPI(w http.ResponseWriter, _ *http.Request) {
	r.requests.Add(1)
	w.Header().Set("Date", time.Now().Add(r.skew).UTC().Format(http.TimeFormat))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.api.Certificate().Raw})
	kubeconfig := "clusters: [{cluster: {certificate-authority-data: " + base64.StdEncoding.EncodeToString(ca) + "}}]"
	encode := base64.RawURLEncoding.EncodeToString
	header := encode([]byte(`{"alg":"HS256","kid":"` + r.signedID + `"}`))
	mac := hmac.New(sha256.New, []byte(r.signedKey))
	mac.Write([]byte(header + "." + encode([]byte(kubeconfig))))
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"data": {"kubeconfig": kubeconfig, "jws-kubeconfig-" + r.signedID: header + ".." + encode(mac.Sum(nil))}})
}

func (r *rig) status(ctx context.Context, opts Options) *Report {
	opts.hasImage = func(context.Context, string) (bool, error) { return !r.pauseMissing, nil }
	return Run(ctx, r.Snapshot(), opts)
}

func TestDiagnosis(t *testing.T) {
	logged := func(line string) func(*rig) { return func(r *rig) { r.Journal[paths.KubeadmUnit] = []string{line} } }
	const discovery = `error execution phase preflight: Get "https://api.invalid:6443/api/v1/namespaces/kube-public/configmaps/cluster-info": `
	offline := Options{Offline: true}
	for name, c := range map[string]struct {
		damage func(*rig)
		opts   Options
		// want is "LINK CODE" and, after a colon, a part of the cause.
		want           string
		joined, silent bool
	}{
		"joined":        {damage: (*rig).join, joined: true, silent: true},
		"joined, probe": {damage: (*rig).join, opts: Options{Probe: true}, joined: true},
		"broken config": {damage: func(r *rig) { r.Write(config.DefaultFile, "{") }, want: "config CONFIG_INVALID"},
		"no state":      {damage: func(r *rig) { r.remove(state.Home) }, want: "config NOT_APPLIED", silent: true},
		"newer state":   {damage: func(r *rig) { r.Write(state.Node.State, `{"format": 99}`) }, want: "config STATE_TOO_NEW", silent: true},
		"boot failed": {damage: func(r *rig) {
			r.Write(report.ThisBoot, `{"command": "boot", "outcome": "failed", "error": {"code": "DISK_MISSING", "message": "no LUN 1"}}`)
			r.States[desired.Containerd] = "inactive/dead"
		}, opts: Options{JoinOverdue: true}, want: "disk DISK_MISSING:no LUN 1", silent: true},
		"unmounted": {damage: func(r *rig) { clear(r.Mounts) }, want: "disk MOUNT_MISSING"},
		"containerd before the API": {damage: func(r *rig) {
			r.States[desired.Containerd] = "activating/auto-restart"
			r.Journal[desired.Containerd] = []string{"containerd: failed to load TOML", "containerd.service: Failed with result 'exit-code'."}
			r.api.Close()
		}, want: "containerd CONTAINERD_DOWN:failed to load TOML"},
		"pause image":      {damage: func(r *rig) { r.pauseMissing, r.mirrorStatus = true, 401 }, want: "pause-image PAUSE_IMAGE_UNAVAILABLE:unauthorized"},
		"pause not needed": {damage: func(r *rig) { r.pauseMissing, r.signedID = true, "other0" }, want: "join-token JOIN_TOKEN_INVALID"},
		"API closed":       {damage: func(r *rig) { r.api.Close() }, want: "api-server API_UNREACHABLE"},
		"token unknown":    {damage: func(r *rig) { r.signedID = "other0" }, want: "join-token JOIN_TOKEN_INVALID:no signature"},
		"token wrong":      {damage: func(r *rig) { r.signedKey = "another" }, want: "join-token JOIN_TOKEN_INVALID:another secret"},
		"other CA":         {damage: func(r *rig) { r.pin("00") }, want: "join-token JOIN_CA_MISMATCH"},
		"clock over token": {damage: func(r *rig) { r.skew, r.signedID = time.Hour, "other0" }, want: "clock CLOCK_WRONG:behind"},
		"logged DNS":       {damage: logged(discovery + "dial tcp: lookup api.invalid: no such host"), opts: offline, want: "api-server API_DNS", silent: true},
		"logged timeout":   {damage: logged(discovery + "dial tcp 10.0.0.1:6443: i/o timeout"), opts: offline, want: "api-server API_TIMEOUT"},
		"logged TLS":       {damage: logged(discovery + "x509: certificate is valid for a, not b"), opts: offline, want: "api-server API_TLS"},
		"clock over TLS":   {damage: logged(discovery + "x509: certificate " + outsideValidity + ": current time 2001 is before 2026"), opts: offline, want: "clock CLOCK_WRONG"},
		"logged token":     {damage: logged("could not find a JWS signature for abcdef." + tokenSecret), opts: offline, want: "join-token JOIN_TOKEN_INVALID"},
		"kubelet, not the API": {damage: func(r *rig) {
			logged(`Get "http://127.0.0.1:10248/healthz": dial tcp 127.0.0.1:10248: connect: connection refused`)(r)
			r.States[desired.Kubelet] = "activating/auto-restart"
		}, opts: offline, want: "kubelet KUBELET_DOWN"},
		"credentials without a Node": {damage: func(r *rig) {
			r.join()
			r.Journal[desired.Kubelet] = []string{`"Unable to register node with API server" err="nodes is forbidden"`}
		}, want: "kubelet NODE_NOT_REGISTERED:forbidden"},
		"preflight":  {damage: logged("\t[ERROR Port-10250]: in use\nerror execution phase preflight"), want: "kubeadm JOIN_FAILED:Port-10250"},
		"under way":  {damage: func(r *rig) { r.States[paths.KubeadmUnit] = "activating/start" }, want: "kubeadm JOIN_PENDING", silent: true},
		"no systemd": {damage: func(r *rig) { r.SystemdHangs, r.Unhealthy = true, []string{desired.Containerd} }, want: "containerd CONTAINERD_DOWN"},
		"joined, bad mirror": {damage: func(r *rig) {
			r.join()
			r.mirrorStatus = 401
		}, opts: Options{Probe: true}, want: "network PROBE_FAILED:unauthorized", joined: true},
		"joined, down before config": {damage: func(r *rig) {
			r.join()
			r.Write(config.DefaultFile, "{")
			r.States[desired.Kubelet] = "inactive/dead"
		}, want: "kubelet KUBELET_DOWN", joined: true, silent: true},
		"joined, expired": {damage: func(r *rig) {
			r.join()
			r.Write(kubeadm.ClientCertificate, diagnosetest.Certificate(t, -9, -1))
		}, want: "kubelet CERT_EXPIRED", joined: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.damage(r)
			got := r.status(t.Context(), c.opts)
			var d Diagnosis
			if got.Diagnosis != nil {
				d = *got.Diagnosis
			}
			head, cause, _ := strings.Cut(c.want, ":")
			if strings.TrimSpace(d.Link+" "+string(d.Code)) != head || !strings.Contains(d.Cause, cause) || got.Joined != c.joined || (d.Fix == "") != (head == "") {
				t.Errorf("joined %v, %+v; want %s", got.Joined, d, c.want)
			}
			if c.silent && r.requests.Load() > 0 {
				t.Error("the network was used")
			}
			if text, _ := json.Marshal(got); strings.Contains(string(text), tokenSecret) {
				t.Error("the report holds the token")
			}
		})
	}
}

func TestTeleport(t *testing.T) {
	n := diagnosetest.New(t, "teleport: {proxyServer: 'teleport.invalid:443'}")
	expect := func(want string) {
		t.Helper()
		if got := Run(t.Context(), n.Snapshot(), Options{}).Teleport; !strings.HasSuffix(got.State+" "+got.Reason, want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	expect("is missing")
	n.Write(paths.TeleportToken, "\n")
	expect("is empty")
	n.Write("/teleport/proc/sqlite.db", "\x00/ids/node/current\x00")
	expect("ok ")
	n.States[paths.TeleportUnit] = "failed/failed"
	expect("degraded teleport.service is failed (failed)")
}

func TestFirstControlPlaneWaitsForItsOwnAPIServer(t *testing.T) {
	for state, want := range map[string]fault.Code{"activating/start": fault.JoinPending, "failed/failed": fault.APIUnreachable} {
		r := newRig(t)
		r.Write("/etc/kubeadm.yml", fmt.Sprintf("controlPlaneEndpoint: %q\n---\nkind: InitConfiguration\n", r.api.Listener.Addr()))
		r.api.Close()
		r.States[paths.KubeadmUnit] = state
		if d := r.status(t.Context(), Options{JoinOverdue: true}).Diagnosis; d == nil || d.Code != want || !strings.Contains(d.Cause, "cannot be used") {
			t.Errorf("kubeadm is %s: got %+v, want %s", state, d, want)
		}
	}
}

func TestWatch(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		states map[string]string
		// The events happen before the poll of that number.
		events map[int]func(*diagnosetest.Node)
		// said holds the polls at which a diagnosis is given.
		said  []int
		polls int
	}{
		"no kubeadm":       {},
		"nodeagent failed": {states: map[string]string{desired.Nodeagent: "failed/failed"}, said: []int{0}},
		"joins": {config: "/etc/kubeadm.yml", polls: 3,
			events: map[int]func(*diagnosetest.Node){3: func(n *diagnosetest.Node) { n.Write(facts.BootstrapSentinel, "success") }}},
		"kubeadm fails": {config: "/etc/kubeadm.yml", said: []int{10}, polls: 10,
			events: map[int]func(*diagnosetest.Node){7: func(n *diagnosetest.Node) { n.States[paths.KubeadmUnit] = "failed/failed" }}},
		"cloud-init ends": {config: "/run/kubeadm/kubeadm-join-config.yaml", said: []int{5}, polls: 5,
			events: map[int]func(*diagnosetest.Node){2: func(n *diagnosetest.Node) { n.States[kubeadm.CloudInitUnit] = "active/exited" }}},
		"cloud-init is not the one": {config: "/etc/kubeadm.yml", said: []int{120}, polls: 600,
			states: map[string]string{kubeadm.CloudInitUnit: "active/exited", paths.KubeadmUnit: "activating/start"}},
		"overdue, and said once": {config: "/etc/kubeadm.yml", said: []int{45}, polls: 70, events: map[int]func(*diagnosetest.Node){
			41: func(n *diagnosetest.Node) { n.Write("/proc/uptime", "240.51 3.00\n") },
			70: func(n *diagnosetest.Node) { n.States[paths.KubeadmUnit] = "failed/failed" },
		}},
	} {
		t.Run(name, func(t *testing.T) {
			n := diagnosetest.New(t, "")
			if c.config != "" {
				n.Write(c.config, "")
			}
			for unit, state := range c.states {
				n.States[unit] = state
			}
			var said []int
			polls := 0
			Watcher{
				Root: n.Root, Observer: n,
				Diagnose: func(context.Context) *Diagnosis { return &Diagnosis{Code: fault.JoinFailed} },
				Say:      func(Diagnosis) { said = append(said, polls) },
				sleep: func(context.Context, time.Duration) {
					if polls++; c.events[polls] != nil {
						c.events[polls](n)
					}
				},
			}.Watch(t.Context())
			if !slices.Equal(said, c.said) || polls != c.polls {
				t.Errorf("said at %v and ended at %d, want %v and %d", said, polls, c.said, c.polls)
			}
		})
	}
}

func TestWatchSaysWhatALateJoinRunsInto(t *testing.T) {
	n := diagnosetest.New(t, "")
	n.Write("/etc/kubeadm.yml", "")
	// nodeagent.service has taken all its time.
	uptime, asked := 270*time.Second, 0
	var said []time.Duration
	Watcher{
		Root: n.Root, Observer: n, Say: func(Diagnosis) { said = append(said, uptime) },
		Diagnose: func(context.Context) *Diagnosis {
			if asked++; uptime < 350*time.Second {
				return &Diagnosis{Code: fault.JoinPending}
			}
			return &Diagnosis{Code: fault.APITimeout}
		},
		sleep: func(_ context.Context, d time.Duration) {
			if uptime += d; uptime%(10*time.Second) == 0 && uptime <= lastDiagnosis {
				n.Write("/proc/uptime", fmt.Sprintf("%.2f 0.00", uptime.Seconds()))
			}
		},
	}.Watch(t.Context())
	if !slices.Equal(said, []time.Duration{300 * time.Second, 360 * time.Second}) || asked != 6 {
		t.Errorf("said at %v, and asked %d times", said, asked)
	}
}
