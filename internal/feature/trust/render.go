package trust

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The drop-ins that come with the certificates.
const (
	RefreshDropIn  = desired.UnitDir + "/update-ca-certificates.service.d/50-nodeagent.conf"
	TeleportDropIn = desired.UnitDir + "/" + paths.TeleportUnit + ".d/50-nodeagent-trust.conf"
)

// Flatcar's unit makes the bundle anew at boot only if its directory is newer. An update brings its roots in the
// lower layer of /etc, which need not change that time.
const refresh = desired.Header + `[Service]
# Has the bundle made anew on each boot, so that it follows the image's public roots.
ExecStartPre=/usr/bin/touch --no-create --date=@0 ` + castore.Bundle + "\n"

const teleportEnv = desired.Header + "[Service]\nEnvironment=SSL_CERT_DIR=" + castore.Dir + ":" + paths.TeleportCADir + "\n"

// Effects follow any change of a certificate. Go programs read the roots only once.
func Effects() []desired.Effect {
	return []desired.Effect{
		{Action: desired.UpdateTrust},
		{Action: desired.Restart, Unit: desired.Containerd},
		{Action: desired.Restart, Unit: desired.Kubelet},
	}
}

// Needs names the files that Render looks at.
func (c Config) Needs() facts.Needs {
	if len(c.Certificates) == 0 {
		return facts.Needs{}
	}
	needs := facts.Needs{Read: []string{castore.Bundle}, Exist: []string{castore.FlatcarBundle, castore.DebianConfig}}
	for _, cert := range c.Roots() {
		needs.Read = append(needs.Read, castore.Links(cert))
	}
	return needs
}

// Render validates the section and adds it to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	authorities := c.read(r)
	if len(authorities) == 0 {
		return
	}
	layout := castore.Detect(in.Facts.Exists)
	for _, a := range authorities {
		out.Files = append(out.Files, desired.File{Path: layout.Path(a.Name), Mode: 0o644, Content: castore.Encode(a.Certificate), Effects: Effects()})
	}
	if layout == castore.Flatcar {
		out.Files = append(out.Files, desired.File{Path: RefreshDropIn, Mode: 0o644, Content: []byte(refresh)})
	}
	switch {
	case layout == castore.Unknown && in.Facts.Live:
		r.At("certificates").Warnf("this image keeps its CAs neither as Flatcar nor as Debian does, so its bundle is left alone").
			Hintf("Go programs such as containerd find the certificates in %s, but curl may not", castore.Dir)
	case layout != castore.Unknown && !castore.Current(in.Facts, c.Roots()):
		out.Due = slices.Concat(out.Due, Effects())
	}
}

// RenderForTeleport adds a copy of the certificates that only Teleport reads. It starts before the system's bundle
// has them, and must get through on a node whose config is refused. A reload is enough, since it starts a new process.
func (c Config) RenderForTeleport(out *desired.State) {
	if len(c.Certificates) == 0 {
		return
	}
	out.Files = append(out.Files, desired.File{Path: TeleportDropIn, Mode: 0o644, Content: []byte(teleportEnv), Deliver: true})
	for _, a := range c.Authorities() {
		out.Files = append(out.Files, desired.File{
			Path: paths.TeleportCADir + "/" + a.Name + ".pem", Mode: 0o644, Content: castore.Encode(a.Certificate),
			Effects: []desired.Effect{{Action: desired.Reload, Unit: paths.TeleportUnit}},
		})
	}
}

// Refused reports whether an entry is wrong.
func (c Config) Refused() bool {
	r := diag.NewReport()
	c.read(r)
	return len(r.Problems().Errors()) > 0
}
