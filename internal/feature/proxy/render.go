package proxy

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// maxVariable stays below the 128 KiB past which the kernel refuses to start a program with a variable.
const maxVariable = 100_000

// Env returns the variables in both letter cases, since programs disagree on which they read. It is empty
// without a proxy. A URL whose file has not been read has an empty Value.
func (c Config) Env(cluster spec.Cluster) []envfile.Var {
	var vars []envfile.Var
	add := func(name, value, display string) {
		vars = append(vars,
			envfile.Var{Name: name, Value: value, Display: display},
			envfile.Var{Name: strings.ToLower(name), Value: value, Display: display})
	}
	if isSet(c.HTTP) {
		add("HTTP_PROXY", c.HTTP.Reveal(), display(c.HTTP.Reveal()))
	}
	if isSet(c.HTTPS) {
		add("HTTPS_PROXY", c.HTTPS.Reveal(), display(c.HTTPS.Reveal()))
	}
	if len(vars) > 0 {
		add("NO_PROXY", strings.Join(c.bypass(cluster), ","), "")
	}
	return vars
}

// isSet takes an empty string as no proxy, so that a later file can switch one off.
func isSet(url spec.Secret) bool { return url.File != "" || url.Reveal() != "" }

// Render validates the section and adds the file of variables to out. Other units name it whether or not it exists.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	validateURL(c.HTTP, r.At("http"))
	validateURL(c.HTTPS, r.At("https"))
	for i, entry := range c.NoProxy {
		validateBypass(entry, r.At("noProxy").Index(i))
	}
	vars := c.Env(in.Cluster)
	if len(vars) == 0 {
		return
	}
	if !isSet(c.HTTPS) {
		r.At("http").Warnf("without proxy.https, image pulls do not use the proxy").Hintf("set proxy.https, usually to the same URL")
	}
	if in.Node.IsControlPlane() {
		warnCopiedLogin(c.HTTP, r.At("http"))
		warnCopiedLogin(c.HTTPS, r.At("https"))
	}
	if list, _ := envfile.Lookup(vars, "NO_PROXY"); len(list) > maxVariable {
		r.At("noProxy").Errorf("NO_PROXY would have %d bytes, and at most %d fit", len(list), maxVariable).Hintf("list domains and CIDRs instead of single hosts")
	}
	content, display := envfile.Encode(vars)
	out.Files = append(out.Files, desired.File{
		Path: paths.ProxyEnv, Mode: 0o600, Content: content, Display: display,
		Effects: []desired.Effect{{Action: desired.Restart, Unit: desired.Containerd}, {Action: desired.Restart, Unit: desired.Kubelet}},
	})
}
