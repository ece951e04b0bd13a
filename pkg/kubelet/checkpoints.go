package kubelet

import (
	"cmp"
	"encoding/json"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const dropInPattern = kubeletflags.ConfigDir + "/**.conf"

// checkCheckpoints judges the policies that the kubelet ends up with, once every file and then every flag is merged.
func (r *renderer) checkCheckpoints(ours []byte, given ...fileFlags) {
	_, hasCPUs := r.in.Facts.File(kubeletconf.CPUCheckpoint)
	_, hasMemory := r.in.Facts.File(kubeletconf.MemoryCheckpoint)
	if !hasCPUs && !hasMemory {
		return
	}
	own := facts.File{Path: kubeletflags.ConfigFile, Content: ours}
	effective := kubeletconf.Load(append(r.otherFiles(), own), kubeletconf.StandardFlags())
	var flags []kubeletconf.Flag
	for _, s := range given {
		for _, flag := range s.flags {
			flags = append(flags, kubeletconf.Flag{Flag: flag, File: s.file})
		}
	}
	effective.Settings.MergeFlags(flags)
	r.checkPolicy("cpuManagerPolicy", "none", kubeletconf.CPUCheckpoint, effective.Settings)
	r.checkPolicy("memoryManagerPolicy", "None", kubeletconf.MemoryCheckpoint, effective.Settings)
}

// checkPolicy compares a manager's policy with its checkpoint, since the kubelet exits when they differ.
func (r *renderer) checkPolicy(field, byDefault, stateFile string, effective kubeletconf.Settings) {
	content, _ := r.in.Facts.File(stateFile)
	state := kubeletconf.ParseCheckpoint(content)
	got := effective[field]
	policy := cmp.Or(got.Text, byDefault)
	if state.PolicyName == "" || state.PolicyName == policy {
		return
	}
	var before kubeletapi.Object
	content, _ = r.in.Facts.File(kubeletflags.ConfigFile)
	_ = json.Unmarshal(content, &before) // a missing file sets no policy

	const format = "%s would be %q, but %s was written under %q, and the kubelet does not start until they agree"
	at := r.report.At("config", field)
	ours := got.Source == kubeletflags.ConfigFile || before[field] != nil && !kubeletconf.Overrides(got.Source, kubeletflags.MainConfig)
	switch {
	case !ours: // refusing would not correct it
		at.Warnf(format, field, policy, stateFile, state.PolicyName).Hintf("drain the node, stop the kubelet, delete %s and start the kubelet", stateFile)
	case r.in.Facts.MountsFrozen: // after a boot, the start hook removes the checkpoint
		r.refuseOrWarn(at, format, field, policy, stateFile, state.PolicyName).Hintf("instead of apply, put the config in place, drain the node and reboot it")
	}
}
