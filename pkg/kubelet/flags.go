package kubelet

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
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

// keptImageFlags returns the image's flags that stay, and names the others in the summary. Labels and taints
// are neither: registration merges them with ours.
func (r *renderer) keptImageFlags(image fileFlags, ours []kubeletflags.Flag, settings kubeletapi.Object) []kubeletflags.Flag {
	var kept []kubeletflags.Flag
	for _, f := range image.flags {
		ourValue, isOurs := kubeletflags.Lookup(ours, f.Name)
		switch key := settingKey(f.Name, settings); {
		case f.Name == kubeletflags.LabelsFlag || f.Name == kubeletflags.TaintsFlag || isOurs && f.Value == ourValue:
		case f.Name == "":
			r.drop(f, image.file, "it is not a flag")
		case r.removed(f.Name):
			r.drop(f, image.file, "kubelet "+r.release.String()+" no longer has it")
		case f.Name == gatesFlag:
			if others := r.keptImageGates(f.Value, image.file); others != "" {
				kept = append(kept, kubeletflags.New(gatesFlag, others))
			}
		case isOurs:
			r.drop(f, image.file, "nodeagent sets it to "+ourValue)
		case key != "":
			r.drop(f, image.file, "it would override "+key)
		default:
			kept = append(kept, f)
		}
	}
	return kept
}

// keptImageGates returns what stays of the value of the image's --feature-gates. Unlike other maps, gates merge by name.
func (r *renderer) keptImageGates(value, file string) string {
	gates := kubeletflags.Pairs(value)
	dropIf := func(reason string, unwanted func(name, text string) bool) {
		dropped := map[string]string{}
		for name, text := range gates {
			if unwanted(name, text) {
				dropped[name] = text
				delete(gates, name)
			}
		}
		if len(dropped) > 0 {
			r.drop(kubeletflags.New(gatesFlag, joinPairs(dropped)), file, reason)
		}
	}
	dropIf("kubelet.featureGates sets this", r.contradictsOurGate)
	dropIf("kubelet "+r.release.String()+" no longer lets this be set", r.isFatalGate)
	return joinPairs(gates)
}

func (r *renderer) contradictsOurGate(name, text string) bool {
	ours, isOurs := r.dropIn.FeatureGates[name]
	on, err := strconv.ParseBool(text)
	return isOurs && (err != nil || on != ours)
}

// isFatalGate reports whether a gate stops this kubelet, because it has removed or locked it.
func (r *renderer) isFatalGate(name, text string) bool {
	on, _ := strconv.ParseBool(text)
	checks := diag.NewReport()
	r.release.CheckGate(name, on, checks)
	return !r.in.Facts.Kubelet.Assumed && r.release.GateLocked(name) && len(checks.Problems().Errors()) > 0
}

func (r *renderer) removed(flag string) bool { return slices.Contains(r.release.RemovedFlags(), flag) }

func (r *renderer) drop(f kubeletflags.Flag, file, reason string) {
	r.summary.DroppedFlags = append(r.summary.DroppedFlags, kubeletplan.DroppedFlag{Flag: f.Redacted().String(), File: file, Reason: reason})
}

// settingKey returns the config key whose effect a flag would override, or "".
func settingKey(flag string, settings kubeletapi.Object) string {
	field := kubeletapi.FieldOfFlag(flag)
	if key := managedKey(field); key != "" {
		return key
	}
	// reservedSystemCPUs replaces the reserved CPU even when we do not set it.
	if field == "reservedSystemCPUs" || field != "" && settings.Get(field) != nil {
		return "kubelet.config." + field
	}
	return ""
}

func joinPairs(pairs map[string]string) string {
	list := make([]string, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		list = append(list, key+"="+pairs[key])
	}
	return strings.Join(list, ",")
}

// registration returns the flags for labels and taints, ours laid over the image's.
func (r *renderer) registration(image fileFlags) []kubeletflags.Flag {
	labels := map[string]string{}
	for _, f := range image.flags {
		if f.Name == kubeletflags.LabelsFlag {
			maps.Copy(labels, kubeletflags.Pairs(f.Value))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !label.KubeletAccepts(key, labels[key]) {
			r.drop(kubeletflags.New(kubeletflags.LabelsFlag, key+"="+labels[key]), image.file, "the kubelet does not start with this label")
			delete(labels, key)
		}
	}
	maps.Copy(labels, r.in.Labels())

	imageTaints, _ := kubeletflags.Lookup(image.flags, kubeletflags.TaintsFlag)
	lists := []string{imageTaints}
	for _, t := range r.in.Node.Taints {
		lists = append(lists, t.String())
	}
	r.summary.Labels, r.summary.Taints = labels, kubeletflags.MergeTaints(lists...)

	flags := []kubeletflags.Flag{
		kubeletflags.New(kubeletflags.LabelsFlag, joinPairs(labels)),
		kubeletflags.New(kubeletflags.TaintsFlag, strings.Join(r.summary.Taints, ",")),
	}
	if !r.in.LabelsInPlace {
		r.noteRegistered(flags[0], "labels", "label")
	}
	r.noteRegistered(flags[1], "taints", "taint")
	return slices.DeleteFunc(flags, func(f kubeletflags.Flag) bool { return f.Value == "" })
}

// noteRegistered says so when a change comes too late for the Node.
func (r *renderer) noteRegistered(f kubeletflags.Flag, key, verb string) {
	if !r.in.Facts.Joined {
		return
	}
	current, _ := r.in.Facts.File(kubeletflags.EnvFile)
	if old, _ := kubeletflags.Lookup(kubeletflags.FromEnv(current, kubeletflags.ExtraArgs), f.Name); old != f.Value {
		r.report.Top().At("node", key).Notef("%s apply only when a node registers, and this one has joined; nothing restarts for them", key).
			Hintf("change the Node with kubectl %s, or replace the machine", verb)
	}
}
