package proxy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Azure's platform addresses answer only the VM itself, never a proxy.
const (
	metadataAddress   = "169.254.169.254"
	wireServerAddress = "168.63.129.16"
)

// bypass returns the entries of NO_PROXY: ours, then the user's.
func (c Config) bypass(cluster spec.Cluster) []string {
	names := []string{"localhost", "127.0.0.1", "::1", ".svc", "." + cmp.Or(cluster.Domain, "cluster.local")}
	if cluster.Name != "" && cluster.BaseDomain != "" {
		// Without a leading dot it stands for the name and all below it.
		names = append(names, cluster.Name+"."+cluster.BaseDomain)
	}
	if host, _, ok := netname.Split(cluster.APIEndpoint); ok {
		names = append(names, host)
	}
	all := slices.Concat(names, cluster.NodeCIDRs, cluster.PodCIDRs, cluster.ServiceCIDRs,
		[]string{metadataAddress, wireServerAddress}, c.NoProxy)

	seen := make(map[string]bool, len(all))
	return slices.DeleteFunc(all, func(entry string) bool {
		entry = strings.ToLower(entry)
		repeated := seen[entry]
		seen[entry] = true
		return repeated
	})
}

// IsBypass reports whether noProxy accepts an entry.
func IsBypass(entry string) bool {
	r := diag.NewReport()
	validateBypass(entry, r)
	return len(r.Problems().Errors()) == 0
}

func validateBypass(entry string, r diag.Report) {
	_, notCIDR := netip.ParsePrefix(entry)
	domain, ok := strings.CutPrefix(entry, "*.")
	if !ok {
		domain = strings.TrimPrefix(entry, ".")
	}
	switch _, _, isHost := netname.Split(domain); {
	case isHost || notCIDR == nil:
	case entry == "*":
		r.Warnf("* makes everything bypass the proxy").Hintf("remove it, or remove the proxy")
	case strings.Contains(entry, "@") || strings.Contains(entry, "://"):
		r.Errorf("this entry is a URL").Hintf("give only the host") // not quoted: it may hold a password
	case strings.ContainsAny(entry, ", "):
		r.Errorf("%q is more than one name", entry).Hintf("give one for each entry of the list")
	default:
		r.Errorf("%q is not a host, domain, address or CIDR", entry).Hintf("write it like git.example.com, .example.com or 10.0.0.0/8")
	}
}
