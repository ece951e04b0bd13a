// Package identity checks the cluster and node sections.
package identity

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Validate reports what is wrong with the two sections. The report points at the top of the config.
func Validate(in feature.Input, top diag.Report) {
	validateCluster(in.Cluster, top.At("cluster"))
	validateNode(in, top.At("node"))
}

func validateCluster(c spec.Cluster, r diag.Report) {
	validateName(c.Name, r.At("name"))
	// It goes only into labels, so it may have upper case.
	if err := label.ValueError(c.ManagementCluster); err != nil {
		r.At("managementCluster").Errorf("%v", err).Hintf("write the cluster's name, such as hub")
	}
	validateDomain(c.BaseDomain, r.At("baseDomain"))
	validateDomain(c.Domain, r.At("domain"))
	validateEndpoint(c.APIEndpoint, r.At("apiEndpoint"))
	validateCIDRs(c.NodeCIDRs, r.At("nodeCIDRs"))
	validateCIDRs(c.PodCIDRs, r.At("podCIDRs"))
	validateCIDRs(c.ServiceCIDRs, r.At("serviceCIDRs"))
}

func validateNode(in feature.Input, r diag.Report) {
	n := in.Node
	if roles := []string{spec.RoleWorker, spec.RoleControlPlane}; n.Role != "" && !slices.Contains(roles, n.Role) {
		r.At("role").Errorf("%q is not a role", n.Role).Suggest(n.Role, roles)
	}
	validatePool(in, r.At("pool"))
	if address, err := netip.ParseAddr(n.Address); n.Address != "" && (err != nil || address.Zone() != "" || address.IsUnspecified()) {
		r.At("address").Errorf("%q is not a node's IP address", n.Address).
			Hintf("write one such as 10.0.0.4, or leave it out to use that of the default route's interface")
	}
	validateLabels(n.Labels, r.At("labels"))
	validateTaints(n.Taints, r.At("taints"))
}

// validateName holds a name to what fits both a DNS name and a label's value.
func validateName(name string, r diag.Report) {
	if name != "" && (len(name) > label.MaxLength || !netname.IsSubdomain(name)) {
		r.Errorf("%q is not a valid name", name).
			Hintf(`use up to %d lower-case letters, digits, "-" and ".", with a letter or digit at each end`, label.MaxLength)
	}
}

func validateDomain(domain string, r diag.Report) {
	if domain == "" || netname.IsSubdomain(domain) {
		return
	}
	p := r.Errorf("%q is not a DNS name", domain)
	if clean := strings.ToLower(strings.Trim(domain, ". ")); netname.IsSubdomain(clean) {
		p.Hintf("did you mean %q?", clean)
	} else {
		p.Hintf("write one such as example.com")
	}
}

func validateEndpoint(endpoint string, r diag.Report) {
	if endpoint == "" || isEndpoint(endpoint) {
		return
	}
	// The text is not repeated, since a URL may hold a password.
	p := r.Errorf("the endpoint is not HOST or HOST:PORT")
	_, rest, _ := strings.Cut(endpoint, "://")
	if rest = strings.TrimSuffix(rest, "/"); isEndpoint(rest) {
		p.Hintf("did you mean %q?", rest)
	} else {
		p.Hintf("write one such as api.example.com, 10.0.0.4:6443 or [fd00::4]:6443")
	}
}

func isEndpoint(s string) bool {
	if address, err := netip.ParseAddr(s); err == nil {
		return address.Zone() == ""
	}
	if address, err := netip.ParseAddrPort(s); err == nil {
		return address.Addr().Zone() == "" && address.Port() != 0
	}
	host, port, hasPort := strings.Cut(s, ":")
	return netname.IsHostName(host) && (!hasPort || netname.IsPort(port))
}

func validateCIDRs(cidrs []string, r diag.Report) {
	seen := map[netip.Prefix]bool{}
	for i, cidr := range cidrs {
		prefix, err := netip.ParsePrefix(cidr)
		switch {
		case err != nil:
			r.Index(i).Errorf("%q is not a network", cidr).Hintf("write an address and a prefix length, such as 10.0.0.0/16")
		case prefix != prefix.Masked():
			r.Index(i).Warnf("%q has bits set beyond its prefix", cidr).Hintf("did you mean %q?", prefix.Masked())
		case seen[prefix]:
			r.Index(i).Warnf("%q is listed twice", cidr).Hintf("remove one")
		}
		seen[prefix] = true
	}
}

func validatePool(in feature.Input, r diag.Report) {
	n := in.Node
	_, overridden := n.Labels[feature.PoolLabel]
	labelled := !in.Profile.IsUpstream()
	switch err := label.ValueError(n.Pool); {
	case n.Pool == "":
	case labelled && err != nil:
		r.Errorf("%v", err).Hintf("the pool's name goes into the label %s", feature.PoolLabel)
	case n.IsControlPlane():
		r.Warnf("a control plane belongs to no pool, so this has no effect").Hintf("remove it, or set role: worker")
	case labelled && !overridden && len(in.PoolLabelValue()) > label.MaxLength:
		r.Errorf("the label %s=%s would have more than %d characters in its value", feature.PoolLabel, in.PoolLabelValue(), label.MaxLength).
			Hintf("shorten the name, or set that label in node.labels")
	}
}

func validateLabels(labels map[string]string, r diag.Report) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := label.KeyError(key); err != nil {
			r.Key(key).Errorf("%v", err).Hintf("write NAME or DOMAIN/NAME, such as example.com/team")
		} else if !label.KubeletMaySet(key) {
			r.Key(key).Errorf("a kubelet may not set the label %q, and would not start", key).
				Hintf("put it in the Machine's labels, from where Cluster API copies it to the Node, or use node.kubernetes.io/ or a domain of your own")
		}
		if err := label.ValueError(labels[key]); err != nil {
			r.At(key).Errorf("%v", err).Hintf("longer or freer text belongs in an annotation")
		}
	}
}

func validateTaints(taints []spec.Taint, r diag.Report) {
	effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	seen := map[spec.Taint]bool{}
	for i, t := range taints {
		at := r.Index(i)
		for _, err := range []error{label.KeyError(t.Key), label.ValueError(t.Value)} {
			if err != nil {
				at.Errorf("%v", err).Hintf("write KEY[=VALUE]:EFFECT, such as dedicated=payments:NoSchedule")
			}
		}
		id := spec.Taint{Key: t.Key, Effect: t.Effect}
		switch {
		case t.Effect == "":
			at.Errorf("the taint %q has no effect", t.Key).Hintf("add one of :%s", strings.Join(effects, ", :"))
		case !slices.Contains(effects, t.Effect):
			at.Errorf("%q is not a taint effect", t.Effect).Suggest(t.Effect, effects)
		case seen[id]:
			at.Errorf("the taint %q is given twice, and the API server would refuse the Node", id).Hintf("keep one value for each key and effect")
		}
		seen[id] = true
	}
}
