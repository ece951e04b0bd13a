package kubelet

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/label"
)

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
