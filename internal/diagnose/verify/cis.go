package verify

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Result is the outcome of one CIS check.
type Result string

// A check that the benchmark leaves to a person never fails: where its usual condition is not met, it is Manual.
const (
	Pass       Result = "pass"
	Fail       Result = "fail"
	Manual     Result = "manual"
	NotChecked Result = "skipped"
)

// Check is one of the CIS Kubernetes benchmark's checks of a worker node.
type Check struct {
	ID        string `json:"id"`
	Title     string `json:"title"`
	Automated bool   `json:"automated"`
	Result    Result `json:"result"`
	// Actual is what was found, or why nothing was.
	Actual string `json:"actual"`
	Fix    string `json:"fix,omitempty"`
}

const (
	clientCAField = "authentication.x509.clientCAFile"
	unset         = "not set"
)

// outcome is a check's result as if it were automated.
type outcome struct {
	result      Result
	actual, fix string
}

func verdict(met bool, actual, fix string) outcome {
	if met {
		return outcome{result: Pass, actual: actual}
	}
	return outcome{Fail, actual, fix}
}

// cisVersion is the benchmark's version for this kubelet, as kube-bench maps them.
func (h host) cisVersion() string {
	if h.Resolved.Facts.Kubelet.Version.AtLeast(1, 32) {
		return "1.12"
	}
	return "1.11"
}

// benchmark has the checks of version 1.11. Version 1.12 drops the last of 4.2, and the ciphers without forward secrecy.
func benchmark(h host) []Check {
	const automated, manual = true, false
	is := func(want string) func(string) bool {
		return func(s string) bool { return kubeletconf.SameValue(s, want) }
	}
	not := func(bad string) func(string) bool {
		return func(s string) bool { return !kubeletconf.SameValue(s, bad) }
	}
	atLeast := func(least int) func(string) bool {
		return func(s string) bool {
			n, err := strconv.Atoi(s)
			return err == nil && n >= least
		}
	}
	kubeconfigFlag, _ := kubeletconf.Lookup(h.Kubelet.Flags, "kubeconfig")
	var (
		unit            = h.kubeletUnit()
		proxyKubeconfig = h.first("/etc/kubernetes/proxy.conf", "/var/lib/kube-proxy/kubeconfig.conf")
		kubeconfig      = h.first(cmp.Or(kubeconfigFlag.Value, facts.KubeletKubeconfig))
		clientCA        = h.first(cmp.Or(h.Kubelet.Settings[clientCAField].Text, paths.ClusterCA))
		config          = h.first(h.Kubelet.MainFile)
		checks          []Check
	)
	for _, c := range []struct {
		id        string
		automated bool
		title     string
		outcome
	}{
		{"4.1.1", automated, "the kubelet's unit file is 0600 or tighter", unit.atMost(0o600)},
		{"4.1.2", automated, "the kubelet's unit file belongs to root", h.owner(unit)},
		{"4.1.3", manual, "kube-proxy's kubeconfig is 0600 or tighter", proxyKubeconfig.atMost(0o600)},
		{"4.1.4", manual, "kube-proxy's kubeconfig belongs to root", h.owner(proxyKubeconfig)},
		{"4.1.5", automated, "kubelet.conf is 0600 or tighter", kubeconfig.atMost(0o600)},
		{"4.1.6", automated, "kubelet.conf belongs to root", h.owner(kubeconfig)},
		{"4.1.7", manual, "the client CA is 0644 or tighter", clientCA.atMost(0o644)},
		{"4.1.8", manual, "the client CA belongs to root", h.owner(clientCA)},
		{"4.1.9", automated, "the kubelet's config.yaml is 0600 or tighter", config.atMost(0o600)},
		{"4.1.10", automated, "the kubelet's config.yaml belongs to root", h.owner(config)},
		{"4.2.1", automated, "anonymous requests are refused", h.setting("authentication.anonymous.enabled", h.byDefault("false", "true"), is("false"))},
		{"4.2.2", automated, "requests are authorized", h.setting("authorization.mode", h.byDefault("Webhook", "AlwaysAllow"), not("AlwaysAllow"))},
		{"4.2.3", automated, "a client CA is set", h.setting(clientCAField, "", not(""))},
		{"4.2.4", manual, "the read-only port is off", h.setting("readOnlyPort", h.byDefault("0", "10255"), is("0"))},
		{"4.2.5", manual, "idle streams time out", h.idleTimeout(not("0"))},
		{"4.2.6", automated, "the kubelet makes its iptables chains", h.setting("makeIPTablesUtilChains", "true", is("true"))},
		{"4.2.7", manual, "the host name is not overridden", h.hostname()},
		{"4.2.8", manual, "events are recorded at a fitting rate", h.setting("eventRecordQPS", "50", atLeast(0))},
		{"4.2.9", manual, "the serving certificate and key are given", both(h.setting("tlsCertFile", "", not("")), h.setting("tlsPrivateKeyFile", "", not("")))},
		{"4.2.10", automated, "the client certificate rotates", h.setting("rotateCertificates", "true", is("true"))},
		{"4.2.11", manual, "the serving certificate may rotate", h.setting("featureGates.RotateKubeletServerCertificate", "true", is("true"))},
		{"4.2.12", manual, "only strong ciphers are offered", h.setting("tlsCipherSuites", "", h.strongCiphers)},
		{"4.2.13", manual, "a pod's processes are limited", h.setting("podPidsLimit", "", atLeast(1))},
		{"4.2.14", manual, "pods get the default seccomp profile", h.setting("seccompDefault", "false", is("true"))},
		{"4.2.15", manual, "the kubelet's unit denies addresses by default", h.addressFilter()},
		{"4.3.1", automated, "kube-proxy serves metrics on loopback", h.proxy()},
	} {
		if c.id == "4.2.15" && h.cisVersion() != "1.11" {
			continue
		}
		if c.result == Fail && !c.automated {
			c.result = Manual
		}
		checks = append(checks, Check{c.id, c.title, c.automated, c.result, c.actual, c.fix})
	}
	return checks
}

func both(a, b outcome) outcome {
	if a.result != Pass {
		return a
	}
	return b
}

func (f fileInfo) absent() outcome {
	return outcome{result: NotChecked, actual: cmp.Or(f.path, "the file") + " does not exist"}
}

func (f fileInfo) atMost(mode fs.FileMode) outcome {
	if !f.exists {
		return f.absent()
	}
	fix := fmt.Sprintf("Run `chmod %o %s`.", mode, f.path)
	if name, ok := strings.CutPrefix(f.path, paths.VendorUnitDir+"/"); ok {
		fix = fmt.Sprintf("That file is read-only. Override it with a copy, which updates will not reach: `install -D -m %o %s %s/%s`.", mode, f.path, desired.UnitDir, name)
	}
	return verdict(f.mode&^mode == 0, fmt.Sprintf("%s is %04o", f.path, f.mode), fix)
}

func (h host) owner(f fileInfo) outcome {
	switch {
	case !f.exists:
		return f.absent()
	case !h.Root.Live() && os.Geteuid() != 0: // an ordinary user made the tree, and so owns it
		return outcome{result: NotChecked, actual: "owners below --root count only for root"}
	}
	return verdict(f.uid == 0 && f.gid == 0, fmt.Sprintf("%s belongs to %d:%d", f.path, f.uid, f.gid), "Run `chown root:root "+f.path+"`.")
}

// byDefault picks a default: a kubelet without a config file keeps older, open ones.
func (h host) byDefault(withFile, without string) string {
	if h.Kubelet.MainFile == "" {
		return without
	}
	return withFile
}

func (h host) setting(key, fallback string, met func(string) bool) outcome {
	s, isSet := h.Kubelet.Settings[key]
	if isSet && !s.Removed {
		shown := s.Text
		if n := strings.Count(shown, ","); n > 0 && met(s.Text) {
			shown = fmt.Sprintf("a list of %d", n+1)
		}
		if met(s.Text) {
			return verdict(true, key+" is "+shown, "")
		}
		return verdict(false, key+" is "+shown+", by "+s.Source, "Change "+key+" there, or in kubelet.config if nodeagent wrote it.")
	}
	if h.Kubelet.MainFile != "" && !h.Kubelet.HasMain {
		return outcome{result: NotChecked, actual: "kubeadm has not written " + h.Kubelet.MainFile}
	}
	return verdict(met(fallback), key+" is not set", "Set kubelet.config."+key+".")
}

// idleTimeout knows that only a flag can switch the timeout off. kubeadm writes 0s to the file, which means the default.
func (h host) idleTimeout(met func(string) bool) outcome {
	const key = "streamingConnectionIdleTimeout"
	if s := h.Kubelet.Settings[key]; !met(s.Text) && !strings.HasPrefix(s.Source, "--") {
		return verdict(true, key+" is "+s.Text+", which in a file means 4h", "")
	}
	return h.setting(key, "4h", met)
}

func (h host) hostname() outcome {
	if f, ok := kubeletconf.Lookup(h.Kubelet.Flags, "hostname-override"); ok {
		return verdict(false, f.Source(), "Keep it only if the cloud provider needs that name.")
	}
	return verdict(true, "--hostname-override is not set", "")
}

func (h host) addressFilter() outcome {
	deny := h.Kubelet.Service.Get("IPAddressDeny").Text
	return verdict(deny == "any", "IPAddressDeny is "+cmp.Or(deny, unset), "Add a drop-in with IPAddressDeny=any, and IPAddressAllow for all that the kubelet talks to.")
}

func (h host) proxy() outcome {
	address, runs := h.proxyMetrics()
	if !runs {
		return outcome{result: NotChecked, actual: "no kube-proxy was found running"}
	}
	local := address == "" || strings.HasPrefix(address, "127.") || strings.HasPrefix(address, "[::1]") || address == "::1"
	return verdict(local, "metricsBindAddress is "+cmp.Or(address, unset), "Set metricsBindAddress to 127.0.0.1:10249 in kube-proxy's ConfigMap.")
}

func (h host) strongCiphers(list string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
		exchange, cipher, _ := strings.Cut(name, "_WITH_")
		forwardSecret := exchange == "TLS_ECDHE_ECDSA" || exchange == "TLS_ECDHE_RSA"
		gcm := cipher == "AES_128_GCM_SHA256" || cipher == "AES_256_GCM_SHA384"
		strong := gcm && (forwardSecret || exchange == "TLS_RSA" && h.cisVersion() == "1.11") || forwardSecret && strings.TrimSuffix(cipher, "_SHA256") == "CHACHA20_POLY1305"
		return !strong
	})
}
