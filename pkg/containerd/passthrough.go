package containerd

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// managed are the settings that containerd.config may not hold, with a hint for each. Paths have a space between
// their keys, cri for any of CRI's plugins, and * for a runtime's name.
var managed = map[string]string{
	"version":      "remove it: it follows containerd's version",
	"imports":      "put those files' settings here instead",
	"root":         "mount a disk on /var/lib/containerd instead",
	"state":        "remove it",
	"oom_score":    "remove it",
	"cgroup":       "remove it: containerd runs in kubereserved.slice",
	"grpc address": "remove it: the kubelet and kubeadm look for the socket at its usual path",
	"plugins io.containerd.server.v1.grpc address": "remove it: the kubelet and kubeadm look for the socket at its usual path",

	"cri sandbox_image":            "use containerd.sandboxImage instead",
	"cri pinned_images sandbox":    "use containerd.sandboxImage instead",
	"cri enable_selinux":           "use containerd.enableSELinux instead",
	"cri enable_cdi":               "use containerd.cdi instead",
	"cri max_concurrent_downloads": "use containerd.maxConcurrentDownloads instead",
	"cri discard_unpacked_layers":  "use containerd.discardUnpackedLayers instead",
	"cri registry config_path":     "use containerd.registries instead",
	"cri registry mirrors":         "use containerd.registries instead",
	"cri registry configs":         "use containerd.registries instead",
	"cri registry auths":           "use containerd.registries instead",

	"cri containerd default_runtime_name":                       "use containerd.defaultRuntime instead",
	"cri containerd runtimes * runtime_type":                    "use type in containerd.runtimes instead",
	"cri containerd runtimes * runtime_path":                    "give the path as type in containerd.runtimes instead",
	"cri containerd runtimes * options":                         "use options in containerd.runtimes instead",
	"cri containerd runtimes * pod_annotations":                 "use podAnnotations in containerd.runtimes instead",
	"cri containerd runtimes * privileged_without_host_devices": "use privilegedWithoutHostDevices in containerd.runtimes instead",

	// 1.7 keeps these for its first shim, and fails CRI when they meet today's.
	"cri systemd_cgroup":                        "remove it: runc uses the systemd cgroup driver already",
	"cri containerd no_pivot":                   "use the option NoPivotRoot in containerd.runtimes instead",
	"cri containerd default_runtime":            "use containerd.defaultRuntime instead",
	"cri containerd untrusted_workload_runtime": "name a runtime untrusted in containerd.runtimes instead",
	"cri containerd runtimes * runtime_engine":  "use binary in containerd.runtimes instead",
	"cri containerd runtimes * runtime_root":    "use the option Root in containerd.runtimes instead",
}

// passThrough checks containerd.config, and returns each value at the place where this containerd reads it.
func (c Config) passThrough(in feature.Input, rules rules, r diag.Report) (values []containerdconf.Value) {
	// The values of one table may share a problem, which is reported once.
	all := diag.NewReport()
	seen := map[string]bool{}
	for _, given := range containerdconf.Values(c.Config) {
		if !c.allowsSetting(given.Keys, all) {
			continue
		}
		v, ok := place(given, in, rules, all)
		if !ok {
			continue
		}
		if id := strings.Join(v.Keys, " "); seen[id] {
			all.At(given.Keys...).Errorf("this is also set under another of CRI's plugins").Hintf("keep one: either spelling suits every containerd")
		} else {
			seen[id] = true
			values = append(values, v)
		}
		c.checkSetting(v, all.At(given.Keys...))
	}
	relayOnce(all.Problems(), r)
	return values
}

// allowsSetting refuses what collides with a key of ours, whichever release would read it.
func (c Config) allowsSetting(keys []string, r diag.Report) bool {
	pattern := slices.Clone(keys)
	if rest, isCRI := containerdconf.BelowCRI(keys); isCRI {
		pattern = append([]string{"cri"}, rest...)
	}
	if len(pattern) > 3 && slices.Equal(pattern[:3], []string{"cri", "containerd", "runtimes"}) {
		runtimes, name := c.runtimes(), pattern[3]
		if _, ok := runtimes[name]; !ok {
			r.At(keys[:4]...).Key(name).Errorf("%q is not in containerd.runtimes", name).Suggest(name, slices.Sorted(maps.Keys(runtimes)))
			return false
		}
		pattern[3] = "*"
	}
	for n := range pattern {
		name := strings.Join(pattern[:n+1], " ")
		hint, isManaged := managed[name]
		if name == "cri containerd runtimes * base_runtime_spec" && len(c.Rlimits) > 0 {
			hint, isManaged = "put the limits in your own spec, and remove containerd.rlimits", true
		}
		if i := n + len(keys) - len(pattern); isManaged {
			r.At(keys[:i]...).Key(keys[i]).Errorf("nodeagent manages %s", keys[i]).Hint = hint
			return false
		}
	}
	return true
}

// place checks a value against containerd's types, and moves it to where this release reads it.
func place(v containerdconf.Value, in feature.Input, rules rules, r diag.Report) (containerdconf.Value, bool) {
	at := r.At(v.Keys...)
	known := containerdconf.Any().Config()
	keys, isRead := rules.release.Place(v.Keys)
	typ := rules.release.Config().At(keys...)
	switch isKnown, home := known.At(v.Keys...) != nil, homeOf(v.Keys, rules); {
	case !isKnown && home != "":
		at.Errorf("this table has no such key, and containerd would ignore it").Hintf("move it to %s", home)
		return v, false
	case !isKnown && isNewerThanKnown(rules.version) && !known.PassesValue(v.Keys):
		at.Warnf("containerd %s has no such key; it is passed on unchecked", newestKnown).Hintf("look for \"unknown key\" in containerd's log")
		keys, typ, known = v.Keys, containerdconf.Untyped(), containerdconf.Untyped()
	case isKnown && !isRead:
		reportLacking(in, rules, at)
		return v, false
	}
	if !known.Knows(v.Keys, r) {
		return v, false
	}
	value, ok := typ.Convert(v.Value, at)
	return containerdconf.Value{Keys: keys, Value: value}, ok
}

// homeOf names the table in which this release has a CRI setting of that name, if there is one.
func homeOf(keys []string, rules rules) string {
	rest, isCRI := containerdconf.BelowCRI(keys)
	for _, plugin := range []string{containerdconf.CRIRuntime, containerdconf.CRI} {
		if placed, ok := rules.release.Place(slices.Concat([]string{"plugins", plugin}, rest)); isCRI && ok {
			return strings.Join(placed[1:len(placed)-1], ".")
		}
	}
	return ""
}

// reportLacking is for a key that only other releases have.
func reportLacking(in feature.Input, rules rules, r diag.Report) {
	switch {
	case in.Lenient:
		r.Warnf("containerd %s has no such key; it is left out", rules.version).Hintf("remove it")
	case in.Facts.Containerd.Assumed:
		r.Warnf("containerd %s has no such key, so a node that runs it refuses this config", rules.version).
			Hintf("state the image's release with --containerd-version")
	default:
		r.Errorf("containerd %s has no such key, and would ignore it", rules.version).Hintf("remove it, or use an image with a release that has it")
	}
}

// checkSetting refuses the values that have the right type, and keep containerd or CRI from starting all the same.
func (c Config) checkSetting(v containerdconf.Value, r diag.Report) {
	rest, _ := containerdconf.BelowCRI(v.Keys)
	switch list, _ := v.Value.([]any); {
	case v.Keys[0] == "disabled_plugins" || v.Keys[0] == "required_plugins":
		for i, item := range list {
			name, _ := item.(string)
			if !strings.HasPrefix(name, "io.containerd.") || strings.Count(name, ".") < 3 {
				r.Index(i).Errorf("%q is not a plugin's full name", name).Suggest(name, containerdconf.Any().Config().At("plugins").Keys())
			} else if v.Keys[0] == "disabled_plugins" && containerdconf.IsCRI(name) {
				r.Index(i).Errorf("the kubelet cannot run without this plugin").Hintf("remove it")
			}
		}
	case len(rest) == 4 && rest[3] == "privileged_without_host_devices_all_devices_allowed":
		if v.Value == true && !c.Runtimes[rest[2]].PrivilegedWithoutHostDevices {
			r.Errorf("CRI does not start with this alone").Hintf("also set the runtime's privilegedWithoutHostDevices")
		}
	}
}

func relayOnce(problems diag.Problems, r diag.Report) {
	seen := map[string]bool{}
	for _, p := range problems {
		if id := p.Key + " " + p.String(); !seen[id] {
			seen[id] = true
			r.Relay(p)
		}
	}
}
