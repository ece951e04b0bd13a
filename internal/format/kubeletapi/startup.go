package kubeletapi

import (
	"crypto/tls"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// checkStartup refuses what the parts of the kubelet trip over as it sets them up, mostly after its own
// validation has passed.
func (r Release) checkStartup(o Object, gates map[string]bool, report diag.Report) {
	checkTLS(o, report)
	checkPaths(o, report)
	checkQOSReserved(o, report.At("qosReserved"))
	r.checkPolicyOptions(o, gates, report)
	r.checkDefaultSysctls(o, report)

	if ids := r.idsPerPod(o); ids&(ids-1) != 0 {
		report.At("userNamespaces", "idsPerPod").Errorf("%d does not divide the kubelet's range of IDs", ids).Hintf("use a power of two, such as 131072")
	}
	for i, entry := range o.Objects("logging.vmodule") {
		if pattern := entry.Text("filePattern"); pattern == "" || strings.ContainsAny(pattern, "=,") {
			report.At("logging", "vmodule").Index(i).Errorf("%q is not one file pattern", pattern).
				Hintf("set filePattern to one such as kubelet_*, without = or a comma")
		}
	}
	for i, pattern := range o.Strings("preloadedImagesVerificationAllowlist") {
		if !isImagePattern(pattern) {
			report.At("preloadedImagesVerificationAllowlist").Index(i).Errorf("this is not a pattern of images").
				Hintf("write a full name without a tag, such as docker.io/library/nginx, or a prefix such as example.com/*")
		}
	}
	// The kubelet's client could encode no request, so the node would never register.
	contentTypes := []string{"application/vnd.kubernetes.protobuf", "application/json", "application/yaml", "application/cbor"}
	if text := o.Text("contentType"); text != "" && !slices.Contains(contentTypes, text) {
		report.At("contentType").Errorf("the kubelet cannot talk to the API server in %q", text).Suggest(text, contentTypes)
	}
}

func checkTLS(o Object, report diag.Report) {
	const rsa, ecdsa = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
	suites, version := o.Strings("tlsCipherSuites"), o.Text("tlsMinVersion")
	if len(suites) > 0 && version != "VersionTLS13" && !slices.Contains(suites, rsa) && !slices.Contains(suites, ecdsa) {
		report.At("tlsCipherSuites").Errorf("below TLS 1.3, HTTP/2 needs an ECDHE suite with AES-128-GCM, and the kubelet exits without one").
			Hintf("add %s, or set tlsMinVersion: VersionTLS13", rsa)
	}
	if strings.HasPrefix(o.Text("serverCertificateKeyAlgorithm"), "ML-DSA") && version != "VersionTLS13" {
		report.At("serverCertificateKeyAlgorithm").Errorf("ML-DSA keys need TLS 1.3").Hintf("add tlsMinVersion: VersionTLS13")
	}
	curves, _ := decode[[]int64](o["tlsCurvePreferences"])
	for i, id := range curves {
		switch at := report.At("tlsCurvePreferences").Index(i); {
		case id < 0 || id > math.MaxUint16 || strings.HasPrefix(tls.CurveID(id).String(), "CurveID("):
			at.Errorf("%d is not the number of a key exchange", id).Hintf("use one such as %d for X25519 or %d for P-256", tls.X25519, tls.CurveP256)
		case slices.Contains(curves[:i], id):
			at.Errorf("%d is listed twice", id).Hintf("keep one entry")
		}
	}
}

// StartFiles are the fields that name a file without which the kubelet exits.
func StartFiles() []string {
	return []string{"authentication.x509.clientCAFile", "tlsCertFile", "tlsPrivateKeyFile"}
}

func checkPaths(o Object, report diag.Report) {
	const maxPath = 4095
	for _, field := range append(StartFiles(), "cgroupRoot", "kubeReservedCgroup", "kubeletCgroups", "podLogsDir", "resolvConf",
		"staticPodPath", "systemCgroups", "systemReservedCgroup", "volumePluginDir") {
		switch name, at := o.Text(field), report.At(strings.Split(field, ".")...); {
		case len(name) > maxPath || !charset.OneLine(name):
			at.Errorf("this cannot be a path").Hintf("write one of at most %d bytes, without a line break or a control character", maxPath)
		case name != "" && !path.IsAbs(name) && slices.Contains(StartFiles(), field):
			at.Errorf("the kubelet does not find a file by a relative path in a drop-in").Hintf("write the absolute path")
		}
	}
	if path.Clean(o.Text("systemCgroups")) == "/" {
		report.At("systemCgroups").Errorf("the system's processes cannot be moved to the root cgroup").Hintf("name one such as /system.slice")
	}
}

func checkQOSReserved(o Object, at diag.Report) {
	shares, _ := decode[map[string]string](o["qosReserved"])
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		number, isShare := strings.CutSuffix(shares[name], "%")
		switch percent, err := strconv.Atoi(number); {
		case name != "memory":
			at.Key(name).Errorf("%q cannot be reserved here", name).Hintf("only memory can")
		case !isShare || err != nil || percent < 0 || percent > 100:
			at.At(name).Errorf("%q is not a percentage", shares[name]).Hintf("write a whole one from 0%% to 100%%, such as 50%%")
		}
	}
}

// idsPerPod returns the size of the blocks into which the kubelet divides its user IDs. Those before 1.35 start with
// any configured size.
func (r Release) idsPerPod(o Object) int64 {
	if r.Minor < 35 {
		return 1 << 16
	}
	return max(o.Int("userNamespaces.idsPerPod"), 1<<16)
}

// MostPods returns the highest maxPods with which the kubelet starts: it sets aside user IDs for each pod, and
// leaves out the first and the last block.
func (r Release) MostPods(o Object) int64 { return max(1<<32/r.idsPerPod(o)-2, 0) }

func isGRPCTarget(endpoint string) bool {
	if !strings.Contains(endpoint, "//") {
		_, err := url.Parse("dns://" + endpoint)
		return err == nil && endpoint != ""
	}
	// In dns://HOST/TARGET the host is the name server, and a socket has none.
	u, err := url.Parse(endpoint)
	return err == nil && len(u.Path) > len("/") && (u.Scheme == "dns" || u.Host == "" && (u.Scheme == "unix" || u.Scheme == "unix-abstract"))
}

// checkLogSize follows Quantity.AsInt64, which fails on most fractions and on many digits, whatever the value.
func checkLogSize(text string, at diag.Report) {
	_, fraction, hasFraction := strings.Cut(text, ".")
	switch size, err := quantity.Bytes(text); {
	case err != nil:
		quantity.Report(err, at)
	case size > 1<<40:
		at.Errorf("%s is too large for a log", text).Hintf("write a size such as 50Mi")
	case hasFraction && (len(fraction) > len("125M") || !slices.Contains([]string{"k", "M", "G"}, strings.TrimLeft(fraction, "0123456789"))):
		at.Errorf("the kubelet cannot read this fraction").Hintf("write %s", quantity.FormatBytes(size))
	}
}

func isImagePattern(pattern string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "/*"); ok {
		return prefix != "" && !strings.ContainsAny(prefix, "* \t\r\n")
	}
	name, err := registry.NormalizeImage(pattern)
	return err == nil && name == pattern+":latest"
}
