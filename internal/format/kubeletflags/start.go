package kubeletflags

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// The variables that make up the end of the kubelet's command line, in their order.
const (
	KubeadmArgs = "KUBELET_KUBEADM_ARGS"
	ExtraArgs   = "KUBELET_EXTRA_ARGS"
)

// RemovedVar is the variable in EnvFile that tells StartEnv which flags this kubelet no longer knows.
const RemovedVar = "NODEAGENT_REMOVED_FLAGS"

// The flags that count only when the node registers.
const (
	LabelsFlag = "node-labels"
	TaintsFlag = "register-with-taints"
)

// CountsAtRegistration reports whether the flag has no effect on a node that has joined.
func (f Flag) CountsAtRegistration() bool { return f.Name == LabelsFlag || f.Name == TaintsFlag }

// FromEnv returns the flags in one variable of an environment file.
func FromEnv(file []byte, variable string) []Flag {
	line, _ := envfile.Lookup(envfile.Parse(file), variable)
	return Parse(line)
}

// StartEnv returns the content of StartEnvFile, given that of EnvFile and of kubeadm-flags.env; either
// may be empty. kubeadm writes its file after nodeagent has run, so only at the kubelet's start can its
// taints be merged with ours, and its flags be rid of those that would stop this kubelet. removed names
// such flags beside those that EnvFile does, which may have been rendered for an older kubelet.
func StartEnv(rendered, kubeadmFlags []byte, removed ...string) []byte {
	vars := envfile.Parse(rendered)
	line, ok := envfile.Lookup(vars, ExtraArgs)
	if !ok {
		return nil
	}
	ours, theirs := Parse(line), FromEnv(kubeadmFlags, KubeadmArgs)
	for i, f := range ours {
		if f.Name == TaintsFlag {
			taints, _ := Lookup(theirs, TaintsFlag)
			ours[i].Value = strings.Join(MergeTaints(taints, f.Value), ",")
		}
	}
	listed, _ := envfile.Lookup(vars, RemovedVar)
	removed = append(strings.Fields(listed), removed...)
	isRemoved := func(f Flag) bool { return slices.Contains(removed, f.Name) }
	env := []envfile.Var{{Name: ExtraArgs, Value: Join(slices.DeleteFunc(ours, isRemoved))}}
	kept := slices.DeleteFunc(slices.Clone(theirs), isRemoved)
	if len(kept) < len(theirs) {
		env = append(env, envfile.Var{Name: KubeadmArgs, Value: Join(kept)})
	}
	content, _ := envfile.Encode(env)
	return content
}

// WithExtraFlag returns the content of an environment file with one more flag at the end of ExtraArgs, if it sets that.
func WithExtraFlag(file []byte, f Flag) []byte {
	vars := envfile.Parse(file)
	for i, v := range vars {
		if v.Name == ExtraArgs {
			vars[i].Value = Join(append(Parse(v.Value), f))
		}
	}
	content, _ := envfile.Encode(vars)
	return content
}

// MergeTaints joins comma-separated lists. A Node may have each key and effect once, so the later value wins.
func MergeTaints(lists ...string) []string {
	var merged []string
	index := map[spec.Taint]int{}
	for text := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if text == "" {
			continue
		}
		id := spec.ParseTaint(text)
		id.Value = ""
		if i, ok := index[id]; ok {
			merged[i] = text
			continue
		}
		index[id] = len(merged)
		merged = append(merged, text)
	}
	return merged
}
