package containerd

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// hostTable is one endpoint in hosts.toml: at the top for the last one tried, and under host for the others.
type hostTable struct {
	Server       string   `toml:"server,omitempty"`
	Capabilities []string `toml:"capabilities"`
	OverridePath bool     `toml:"override_path,omitempty"`
	CA           string   `toml:"ca,omitempty"`
	Client       string   `toml:"client,omitempty"`
	SkipVerify   bool     `toml:"skip_verify,omitempty"`
	DialTimeout  string   `toml:"dial_timeout,omitempty"`
	// Header is inline, so that each of the endpoint's keys takes one line.
	Header map[string]string `toml:"header,inline,omitempty"`
}

// files returns the registry's certificates, then the hosts.toml that names them. containerd reads them for
// each pull, so they have no effects.
func (rt route) files(rules rules) []desired.File {
	dir := paths.ContainerdHosts + "/" + rt[0].Registry + "/"
	var files []desired.File
	add := func(name string, file desired.File) {
		file.Path = dir + name
		if name != "" && !slices.ContainsFunc(files, func(f desired.File) bool { return f.Path == file.Path }) {
			files = append(files, file)
		}
	}
	for _, h := range rt {
		table := h.table(rules, redact)
		add(table.CA, desired.File{Mode: 0o644, Content: pemFile(h.CA)})
		add(table.Client, desired.File{
			Mode:    0o600,
			Content: clientBundle(h.ClientCertificate, h.ClientKey),
			Display: []byte(desired.AllSecret),
		})
	}
	hosts := desired.File{Mode: 0o644, Content: rt.hostsFile(rules, spec.Secret.Reveal)}
	if slices.ContainsFunc(rt, func(h hop) bool { return len(h.Headers) > 0 }) {
		hosts.Mode = 0o600
		hosts.Display = rt.hostsFile(rules, redact)
	}
	add("hosts.toml", hosts)
	return files
}

// hostsFile encodes each endpoint on its own, because their order in the file is the order tried and an
// encoder would sort them. The last one is the server, which containerd would otherwise set to the upstream.
func (rt route) hostsFile(rules rules, spell func(spec.Secret) string) []byte {
	mirrors, last := rt[:len(rt)-1], rt[len(rt)-1]
	out := append([]byte(header), encode(last.table(rules, spell))...)

	// containerd 1.7 takes the order from dotted keys as well; 2.x takes it from headers alone.
	dotted := rules.plainHeaders && slices.ContainsFunc(mirrors, func(h hop) bool { return isIPv6(h.address.Host) })
	for _, h := range mirrors {
		table := h.table(rules, spell)
		key := `host."` + table.Server + `"` // an Address holds nothing to escape
		table.Server = ""
		out = append(out, '\n')
		if !dotted {
			out = fmt.Appendf(out, "[%s]\n%s", key, encode(table))
			continue
		}
		for line := range bytes.Lines(encode(table)) {
			out = fmt.Appendf(out, "%s.%s", key, line)
		}
	}
	return out
}

func (h *hop) table(rules rules, spell func(spec.Secret) string) hostTable {
	t := hostTable{
		Capabilities: []string{"pull", "resolve"},
		CA:           pemName("ca", h.CA),
		Client:       pemName("client", h.ClientCertificate),
		SkipVerify:   h.SkipVerify,
		Header:       map[string]string{},
	}
	if h.URL != "" {
		t.Server, t.OverridePath = h.address.Server()
	}
	if h.DialTimeout > 0 && rules.dialTimeout {
		t.DialTimeout = h.DialTimeout.String()
	}
	for name, value := range h.Headers {
		t.Header[name] = spell(value)
	}
	if h.Upstream {
		t.Capabilities = append(t.Capabilities, "push")
	}
	if rules.referrers {
		t.Capabilities = append(t.Capabilities, "referrers")
	}
	return t
}

// pemName names a file after its certificates, so that replacing hosts.toml switches endpoints and
// certificates in one step under a running containerd.
func pemName(kind string, certificates spec.Secret) string {
	if certificates.IsZero() {
		return ""
	}
	sum := sha256.Sum256(pemFile(certificates))
	return fmt.Sprintf("%s-%x.pem", kind, sum[:8])
}

func isIPv6(host string) bool { return strings.HasPrefix(host, "[") }
