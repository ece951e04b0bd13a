package kubelet

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	dropInPattern       = kubeletflags.ConfigDir + "/*.conf"
	nestedDropInPattern = kubeletflags.ConfigDir + "/*/*.conf"

	cpuManagerState    = rootDir + "/cpu_manager_state"
	memoryManagerState = rootDir + "/memory_manager_state"
)

// checkEffective judges what the kubelet ends up with, once every file and then every flag is merged.
func (r *renderer) checkEffective(settings kubeletapi.Object, flags ...sourced) {
	f := r.in.Facts
	files := slices.DeleteFunc(append(f.Glob(dropInPattern), f.Glob(nestedDropInPattern)...),
		func(file facts.File) bool { return file.Path == kubeletflags.ConfigFile })
	own, effective := facts.File{Path: kubeletflags.ConfigFile, Content: marshal(settings)}, kubeletconf.Settings{}
	others := len(files) > 0
	if !others { // as on most nodes, where only the policies matter
		own.Content = marshal(policies(settings))
	}
	files = append(files, own)
	slices.SortFunc(files, func(a, b facts.File) int { return kubeletconf.WalkOrder(a.Path, b.Path) })

	_ = effective.Merge(kubeletflags.MainConfig, marshal(policies(r.base))) // JSON that was just encoded
	for _, file := range files {
		if err := effective.Merge(file.Path, file.Content); err != nil && len(file.Content) > 0 {
			r.report.Warnf("the kubelet reads %s, but %v", file.Path, err).Hintf("mend or delete that file")
		}
	}
	if others {
		r.warnOfLaterFiles(own, effective)
	}

	var all []kubeletconf.Flag
	for _, s := range flags {
		for _, flag := range s.flags {
			all = append(all, kubeletconf.Flag{Flag: flag, Source: "--" + flag.Name + " in " + s.file})
		}
	}
	effective.MergeFlags(all)
	r.checkPolicy("cpuManagerPolicy", "none", cpuManagerState, effective)
	r.checkPolicy("memoryManagerPolicy", "None", memoryManagerState, effective)
}

func policies(o kubeletapi.Object) map[string]string {
	chosen := map[string]string{}
	for _, field := range []string{"cpuManagerPolicy", "memoryManagerPolicy"} {
		if policy := o.Text(field); policy != "" {
			chosen[field] = policy
		}
	}
	return chosen
}

func (r *renderer) warnOfLaterFiles(own facts.File, effective kubeletconf.Settings) {
	ours := kubeletconf.Settings{}
	_ = ours.Merge(own.Path, own.Content) // JSON that was just encoded
	var files []string
	fields := map[string][]string{}
	for _, key := range effective.Overriding(ours, kubeletflags.MainConfig) {
		field, _, _ := strings.Cut(key, ".") // a key below staticPodURLHeader may hold a credential
		file := effective[key].Source
		files, fields[file] = append(files, file), append(fields[file], field)
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		r.report.Warnf("%s is read after nodeagent's drop-in, and overrides %s", file, strings.Join(slices.Compact(fields[file]), ", ")).
			Hintf("move those settings to this config, or rename that file to sort before %s", own.Path)
	}
}

// checkPolicy compares a manager's policy with its checkpoint, since the kubelet exits when they differ.
func (r *renderer) checkPolicy(field, byDefault, stateFile string, effective kubeletconf.Settings) {
	var state struct {
		PolicyName string `json:"policyName"`
	}
	content, _ := r.in.Facts.File(stateFile)
	got := effective[field]
	policy := cmp.Or(got.Text, byDefault)
	if json.Unmarshal(content, &state) != nil || state.PolicyName == "" || state.PolicyName == policy {
		return
	}
	var before kubeletapi.Object
	content, _ = r.in.Facts.File(kubeletflags.ConfigFile)
	_ = json.Unmarshal(content, &before) // no file sets no policy

	const format = "%s would be %q, but %s was written under %q, and the kubelet does not start until they agree"
	const hint = "drain the node, stop the kubelet, delete %s, apply again and start the kubelet"
	at := r.report.At("config", field)
	// Only a change that this config makes is refused; refusing would not mend another.
	if got.Source == kubeletflags.ConfigFile || before[field] != nil && !kubeletconf.Overrides(got.Source, kubeletflags.MainConfig) {
		r.fatal(at, format, field, policy, stateFile, state.PolicyName).Hintf(hint, stateFile)
	} else {
		at.Warnf(format, field, policy, stateFile, state.PolicyName).Hintf(hint, stateFile)
	}
}
