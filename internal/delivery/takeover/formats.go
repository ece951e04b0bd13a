package takeover

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// settingsOf reads a file of the operator's, and nodeagent's settings of that kind. theirs is nil if the file
// cannot be read, and known is false if its format is not one of these.
func (s *search) settingsOf(name string, content []byte) (theirs, ours settings, known bool) {
	switch {
	case name == paths.Config:
		return yamlSettings(content), yamlSettings(s.loaded.YAML()), true
	case isSysctlFile(name):
		theirs = sysctlSettings(content)
		return theirs, s.ourSysctls(theirs), true
	case s.isKubeletPatch(name), strings.HasPrefix(name, kubeletflags.ConfigDir+"/"):
		return kubeletSettings(content), s.ourKubeletSettings(), true
	case path.Base(name) == "hosts.toml":
		return hostsSettings(path.Base(path.Dir(name)), content), s.ourRegistries(), true
	case path.Ext(name) == ".toml":
		return containerdSettings(content), s.ourContainerdSettings(), true
	case path.Dir(name) == paths.AuditRulesDir:
		return auditSettings(content), s.ourAuditRules(), true
	case path.Ext(name) == ".yaml" && s.files[name] != nil:
		return yamlSettings(content), yamlSettings(s.files[name]), true
	case paths.Within(name, desired.UnitDir) && s.files[name] != nil:
		return serviceOptions(content), serviceOptions(s.files[name]), true
	case name == paths.SELinuxConfig, name == paths.AuditdConfig:
		return assignments(content), assignments(s.files[name]), true
	}
	return nil, nil, false
}

// defaults are settings that change nothing, since the program has them by default or no longer reads them.
var defaults = []string{
	"version=2", "version=3", "debug.level=info", "subreaper=true", "cdi_spec_dirs=/etc/cdi /var/run/cdi", // containerd
	"teleport.log.output=stderr", "Type=simple",
}

func (into settings) set(key, value string) {
	if !slices.Contains(defaults, key+"="+value) {
		into[key] = value
	}
}

func sysctlSettings(content []byte) settings {
	all := settings{}
	for _, s := range sysctlconf.Parse("", content) {
		all[s.Key] = s.Value
	}
	return all
}

func assignments(content []byte) settings {
	all := settings{}
	for _, v := range envfile.Parse(content) {
		all[v.Name] = v.Value
	}
	return all
}

func unitSettings(content []byte) settings {
	all := settings{}
	for _, o := range unitfile.Parse(content) {
		all[o.Name] = o.Value
	}
	return all
}

// serviceOptions leaves out a service's values, since ours is bound to have other commands. Of a mount's device it
// keeps the last element, which for ours is the label.
func serviceOptions(content []byte) settings {
	all := settings{}
	for _, o := range unitfile.Parse(content) {
		switch {
		case o.Section == "Service" && !slices.Contains(defaults, o.Name+"="+o.Value):
			all[o.Name] = ""
		case o.Section == "Mount" && o.Name == "What":
			all[o.Name] = path.Base(o.Value)
		case o.Section == "Mount" && o.Value != "":
			all[o.Name] = o.Value
		}
	}
	return all
}

func kubeletSettings(content []byte) settings {
	merged := kubeletconf.Settings{}
	if merged.Merge("", content) != nil {
		return nil
	}
	return plainSettings(merged)
}

func plainSettings(merged kubeletconf.Settings) settings {
	all := settings{}
	for key, s := range merged {
		if !s.Removed && key != "apiVersion" && key != "kind" {
			all[key] = s.Text
		}
	}
	return all
}

func (j *Jobs) ourKubeletSettings() settings {
	// Offline, a formula has no result yet.
	all := settings{"kubeReserved.cpu": "formula", "kubeReserved.memory": "formula"}
	maps.Copy(all, plainSettings(j.kubelet))
	return all
}

// yamlSettings counts a list of named things, such as Teleport's command labels, by their names alone.
func yamlSettings(content []byte) settings {
	doc, problem := yamledit.Parse(content, 1)
	if problem != nil {
		return nil
	}
	all := settings{}
	var walk func(prefix string, n *yamledit.Node)
	walk = func(prefix string, n *yamledit.Node) {
		for _, child := range n.Items() {
			switch name := prefix + child.Key; {
			case n.IsList() && child.IsMap():
				all[prefix+cmp.Or(child.Text("name"), child.Text("label"), child.Text("key"), hostOf(child.Text("endpoint")))] = ""
			case n.IsList():
				all[strings.TrimSuffix(prefix, ".")] += child.Text() + ","
			case len(child.Items()) > 0:
				walk(name+".", child)
			default:
				all.set(name, switchWords.Replace(child.Text()))
			}
		}
	}
	walk("", doc.Root)
	return all
}

var switchWords = strings.NewReplacer("yes", "true", "no", "false")

func (j *Jobs) ourAuditRules() settings {
	all := settings{}
	for name, content := range j.files {
		if path.Dir(name) == paths.AuditRulesDir {
			maps.Copy(all, auditSettings(content))
		}
	}
	return all
}

// auditSettings has a key for each rule, and for each system call of one.
func auditSettings(content []byte) settings {
	all := settings{}
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		rule, err := auditrule.Parse(line)
		if line == "" || line[0] == '#' || err != nil {
			continue
		}
		if list, action := rule.Filter(); list != "" {
			rule[0].Arg = action + "," + list
		}
		calls := slices.IndexFunc(rule, func(o auditrule.Option) bool { return o.Flag == "-S" })
		if calls < 0 {
			all["the rule "+rule.String()] = ""
			continue
		}
		for call := range strings.SplitSeq(rule[calls].Arg, ",") {
			rule[calls].Arg = call
			all["the rule "+rule.String()] = ""
		}
	}
	return all
}
