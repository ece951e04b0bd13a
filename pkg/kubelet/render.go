package kubelet

import (
	"errors"
	"path"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Needs names the files of the image and of kubeadm that Render looks at.
func (c Config) Needs() facts.Needs {
	files := []string{kubeletflags.EnvFile, kubeletflags.MainConfig, facts.KubeadmFlags, dropInPattern, kubeletconf.CPUCheckpoint, kubeletconf.MemoryCheckpoint}
	needs := facts.Needs{Read: slices.Concat(files, unitconf.Patterns(desired.Kubelet), imageEnvFiles, facts.KubeadmConfigs())}
	if acr := c.ACRCredentialProvider; acr.Enabled {
		needs.Exist = []string{acr.binary(), acr.cloudConfig()}
	}
	given := kubeletapi.Object(c.Config)
	for _, field := range kubeletapi.StartFiles() {
		if name := given.Text(field); path.IsAbs(name) && charset.OneLine(name) {
			needs.Exist = append(needs.Exist, path.Clean(name))
		}
	}
	for _, entry := range given.Objects(reservedMemoryField) {
		needs.Exist = append(needs.Exist, numaNodeDir(entry))
	}
	return needs
}

// Files returns the kubelet's config drop-in, flags and unit settings, or all that is wrong with the config.
func (c Config) Files(m node.Machine) ([]node.File, error) {
	if m.CPUs <= 0 || m.MemoryBytes <= 0 {
		return nil, errors.New("the kubelet's reservations need the machine's CPUs and MemoryBytes")
	}
	return feature.Files(m, func(in feature.Input, out *desired.State, r diag.Report) { c.Render(in, out, r) })
}

// renderer is one run of Render. Each step adds to the drop-in, the state or the summary.
type renderer struct {
	cfg     Config
	in      feature.Input
	release kubeletapi.Release
	report  diag.Report
	out     *desired.State

	// base is what lies below our drop-in, or nil. baseFiles names its files, for messages.
	base      kubeletapi.Object
	baseFiles string
	dropIn    dropIn
	// passed holds the accepted fields of kubelet.config.
	passed  kubeletapi.Object
	summary kubeletplan.Summary
}

// Render validates the section, adds the kubelet's files to out and predicts the Node. The cluster and
// node sections are validated elsewhere.
func (c Config) Render(in feature.Input, out *desired.State, report diag.Report) kubeletplan.Summary {
	r := &renderer{cfg: c, in: in, release: kubeletapi.For(in.Facts.Kubelet.Version), report: report, out: out, dropIn: defaultDropIn()}
	r.readBase()
	r.checkVersion()
	r.featureGates()
	r.allowSwap()
	r.passThrough()
	r.checkFailSwapOn()

	eviction := r.readEviction()
	r.reserve(eviction)
	r.writeEviction(eviction)
	r.imageCollection(eviction)
	r.gracefulShutdown()

	settings, content := r.writeDropIn()
	command, extra := r.writeFlags(settings, r.credentialProvider())
	r.checkCheckpoints(content, command, r.checkKubeadm(), extra)
	r.writeUnits()

	out.Dirs = append(out.Dirs, desired.Dir{Path: paths.KubeletRoot, Mode: 0o750})
	out.Tighten = append(out.Tighten, kubeletflags.Tighten()...)
	return r.summary
}

func (r *renderer) checkVersion() {
	switch v := r.in.Facts.Kubelet.Version; {
	case r.release.Newer:
		r.report.Warnf("kubelet %s is newer than nodeagent knows, so it gets the rules of %s", v, r.release).
			Hintf("try one node first, and upgrade nodeagent")
	case !v.AtLeast(1, kubeletapi.Oldest):
		r.report.Errorf("kubelet %s is too old to read a config drop-in", v).Hintf("use kubelet %s or later", r.release)
	}
}

const leftOut = "; it is left out"

// refuseOrOmit reports what this machine or kubelet cannot take. A joined node that has fallen back on its
// last good config must come up, so there it is a warning, and the caller leaves the setting out.
func (r *renderer) refuseOrOmit(at diag.Report, format string, args ...any) *diag.Problem {
	if r.in.Lenient {
		format += leftOut
	}
	return r.refuseOrWarn(at, format, args...)
}

// refuseOrWarn is refuseOrOmit for what cannot be left out.
func (r *renderer) refuseOrWarn(at diag.Report, format string, args ...any) *diag.Problem {
	if r.in.Lenient {
		return at.Warnf(format, args...)
	}
	return at.Errorf(format, args...)
}

// relay records a problem that kubeletapi has found, and treats an error as refuseOrOmit does.
func (r *renderer) relay(p diag.Problem, at diag.Report) {
	if r.in.Lenient && p.Severity == diag.Error {
		p.Severity = diag.Warning
		p.Message += leftOut
	}
	at.Relay(p)
}

func restartKubelet() []desired.Effect {
	return []desired.Effect{{Action: desired.Restart, Unit: desired.Kubelet}}
}

func readDuration(text string, at diag.Report) (time.Duration, bool) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		at.Errorf("%q is not a duration", text).Hintf("write a number and a unit, such as 30s or 2m; the largest unit is h, so a week is 168h")
		return 0, false
	}
	return d, true
}
