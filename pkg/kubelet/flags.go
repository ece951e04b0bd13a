package kubelet

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

const (
	pauseFlag = "pod-infra-container-image"
	gatesFlag = "feature-gates"

	// maxFlagsLength is Linux's limit for one variable, less room for its name and for kubeadm's taints.
	maxFlagsLength = 128<<10 - 2<<10
)

// writeFlags writes the environment file: the image's flags that stay, then ours. It returns the
// flags of the unit's command, and those of the file.
func (r *renderer) writeFlags(settings kubeletapi.Object, providerFlags []kubeletflags.Flag) (command, extra fileFlags) {
	ours := append([]kubeletflags.Flag{kubeletflags.New("config-dir", kubeletflags.ConfigDir)}, providerFlags...)
	if r.in.SandboxImage != "" && !r.removed(pauseFlag) {
		ours = append(ours, kubeletflags.New(pauseFlag, r.in.SandboxImage))
	}
	if settings["resolvConf"] != nil && r.release.Has(kubeletapi.DropInLosesResolvConf) {
		ours = append(ours, kubeletflags.New("resolv-conf", settings.Text("resolvConf")))
	}

	command, image := r.readImageUnit()
	r.warnOfFatalLabels(command)
	running := append(r.keptImageFlags(image, ours, settings), ours...)
	registration := r.registration(image)
	if !r.checkLength(running, registration) && r.in.Lenient {
		registration = nil // a joined node has no use for them
	}

	file := desired.File{Path: kubeletflags.EnvFile, Mode: 0o644, Effects: restartKubelet()}
	file.EffectKey, _ = r.environment(running)
	content, display := r.environment(append(running, registration...))
	file.Content = content
	if !bytes.Equal(content, display) {
		file.Mode = 0o600
		file.Display = display
	}
	r.out.Files = append(r.out.Files, file)
	return command, fileFlags{image.file, running}
}

// checkLength reports whether the flags fit into one variable of the kubelet's environment.
func (r *renderer) checkLength(running, registration []kubeletflags.Flag) bool {
	length := len(kubeletflags.Join(slices.Concat(running, registration)))
	if length <= maxFlagsLength {
		return true
	}
	at, hint := r.report.Top().At("node", "labels"), "use fewer labels and taints, or put them on the Machine"
	taints, _ := kubeletflags.Lookup(registration, kubeletflags.TaintsFlag)
	if len(taints) > length/2 {
		at = r.report.Top().At("node", "taints")
	} else if len(kubeletflags.Join(running)) > length/2 {
		at, hint = r.report, "shorten the paths in this section, or the image's KUBELET_EXTRA_ARGS"
	}
	r.refuseOrOmit(at, "the kubelet's flags would have %d bytes, and it cannot be started with more than %d", length, maxFlagsLength).Hint = hint
	return false
}

func (r *renderer) environment(flags []kubeletflags.Flag) (content, display []byte) {
	shown := make([]kubeletflags.Flag, len(flags))
	for i, f := range flags {
		shown[i] = f.Redacted()
	}
	vars := []envfile.Var{{Name: kubeletflags.ExtraArgs, Value: kubeletflags.Join(flags), Display: kubeletflags.Join(shown)}}
	if r.release.Has(kubeletapi.DropInDirIsAlpha) {
		vars = append(vars, envfile.Var{Name: "KUBELET_CONFIG_DROPIN_DIR_ALPHA", Value: "on"})
	}
	if removed := r.release.RemovedFlags(); len(removed) > 0 {
		vars = append(vars, envfile.Var{Name: kubeletflags.RemovedVar, Value: strings.Join(removed, " ")})
	}
	if pools := r.configuredPools(); pools != "" {
		vars = append(vars, envfile.Var{Name: hugePagesVar, Value: pools})
	}
	return envfile.Encode(vars)
}

func (r *renderer) removed(flag string) bool { return slices.Contains(r.release.RemovedFlags(), flag) }

func (r *renderer) drop(f kubeletflags.Flag, file, reason string) {
	r.summary.DroppedFlags = append(r.summary.DroppedFlags, kubeletplan.DroppedFlag{Flag: f.Redacted().String(), File: file, Reason: reason})
}

func joinPairs(pairs map[string]string) string {
	list := make([]string, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		list = append(list, key+"="+pairs[key])
	}
	return strings.Join(list, ",")
}
