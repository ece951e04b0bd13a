package kubeletapi

import (
	"crypto/tls"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// choice lists values, separated by spaces, of a field that takes only a few.
type choice struct {
	field, values string
	since, until  int
}

const keyAlgorithms = "ECDSA-P256 ECDSA-P384 RSA-2048 RSA-3072 RSA-4096 ML-DSA-44 ML-DSA-65 ML-DSA-87"

// choices cannot be generated, because the kubelet holds them in switch statements. make kubelet-tables tries each
// of them on each release's kubelet instead.
var choices = []choice{
	{"authorization.mode", "Webhook AlwaysAllow", 0, 0},
	{"clientCertificateKeyAlgorithm", keyAlgorithms, 38, 0},
	{"configMapAndSecretChangeDetectionStrategy", "Get Cache Watch", 0, 0},
	{"cpuManagerPolicy", "none static", 0, 0},
	{"enforceNodeAllocatable.*", "none pods kube-reserved system-reserved", 0, 0},
	{"enforceNodeAllocatable.*", "kube-reserved-compressible system-reserved-compressible", 32, 0},
	{"hairpinMode", "promiscuous-bridge hairpin-veth none", 0, 0},
	{"imagePullCredentialsVerificationPolicy", "NeverVerify NeverVerifyPreloadedImages NeverVerifyAllowlistedImages AlwaysVerify", 33, 0},
	{"logging.format", "text json", 0, 0},
	{"memoryManagerPolicy", "None Static", 0, 0},
	{"memoryReservationPolicy", "None TieredReservation", 36, 0},
	{"memoryReservationPolicy", "Soft Hard", 38, 0},
	{"memorySwap.swapBehavior", "LimitedSwap", 0, 0},
	{"memorySwap.swapBehavior", "UnlimitedSwap", 0, 30},
	{"memorySwap.swapBehavior", "NoSwap", 30, 0},
	{"memorySwap.swapBehavior", "WorkloadControlledSwap", 38, 0},
	{"serverCertificateKeyAlgorithm", keyAlgorithms, 38, 0},
	{"tlsMinVersion", "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13", 0, 0},
	{"topologyManagerPolicy", "none best-effort restricted single-numa-node", 0, 0},
	{"topologyManagerScope", "container pod", 0, 0},
}

// Choices returns the values that any release takes, for each field that takes only a few.
func Choices() map[string][]string {
	all := map[string][]string{}
	for _, c := range choices {
		all[c.field] = append(all[c.field], strings.Fields(c.values)...)
	}
	return all
}

// PolicyOptions returns the options that any release takes, for each field that holds options.
func PolicyOptions() map[string][]string {
	all := map[string][]string{}
	for _, m := range managers {
		for _, o := range m.options {
			all[m.field] = append(all[m.field], o.name)
		}
	}
	return all
}

// checkChoice refuses a value that is not among a field's choices. Most fields have none, and take any. A newer
// kubelet is no exception: a misspelling is far likelier than a new choice.
func (r Release) checkChoice(field, text string, report diag.Report) {
	var valid []string
	var later int
	for _, c := range choices {
		switch {
		case c.field != field:
		case r.within(c.since, c.until):
			valid = append(valid, strings.Fields(c.values)...)
		case r.Minor < c.since && slices.Contains(strings.Fields(c.values), text):
			later = c.since
		}
	}
	if field == "tlsCipherSuites.*" {
		valid = cipherSuites()
	}
	if valid == nil || slices.Contains(valid, text) {
		return
	}
	p := report.Errorf("kubelet %s does not accept %q here", r, text)
	p.Suggest(text, valid)
	switch {
	case later != 0:
		p.Hintf("it needs kubelet 1.%d; choose another, or state the nodes' version with --kubelet-version", later)
	case r.Newer:
		p.Hint += " (if a later kubelet added it, upgrade nodeagent)"
	}
}

// cipherSuites are Go's names, and the two that Go has renamed and Kubernetes still takes.
func cipherSuites() []string {
	names := []string{"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"}
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		names = append(names, suite.Name)
	}
	return names
}
