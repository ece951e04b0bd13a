package verify

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// kubeletView is what the kubelet is told, by whom.
type kubeletView struct {
	service unitconf.Service
	env     map[string]unitconf.Value
	// next are the flags of its next start. flags are those of the running process, or else the same.
	next, flags []flag
	// predictable is false when next may lack flags, because a wrapper or a specifier stands in between.
	predictable bool

	mainConfig string
	// hasMain is false until kubeadm has written that file.
	hasMain  bool
	settings kubeletconf.Settings
	broken   []brokenFile
}

type brokenFile struct {
	path string
	err  error
}

// assumedUnit stands in where a tree has no kubelet.service.
const assumedUnit = "[Service]\nEnvironmentFile=-" + facts.KubeadmFlags +
	"\nExecStart=kubelet --config=" + kubeletflags.MainConfig + " $" + kubeletflags.KubeadmArgs + " $" + kubeletflags.ExtraArgs + "\n"

func readKubelet(root tree.Root, live bool) kubeletView {
	files := unitconf.Files(root, desired.Kubelet)
	k := kubeletView{service: unitconf.Parse(files...), settings: kubeletconf.Settings{}}
	if k.service.Get("ExecStart").Text == "" {
		k.service = unitconf.Parse(append([]facts.File{{Content: []byte(assumedUnit)}}, files...)...)
	}
	rendered, _ := root.ReadFile(kubeletflags.EnvFile)
	kubeadmFlags, _ := root.ReadFile(facts.KubeadmFlags)
	k.env = k.service.Environment(root, facts.File{Path: kubeletflags.StartEnvFile, Content: kubeletflags.StartEnv(rendered, kubeadmFlags)})
	// That file is written at each start, from the two that a person can edit.
	for variable, origin := range map[string]string{kubeletflags.ExtraArgs: kubeletflags.EnvFile, kubeletflags.KubeadmArgs: facts.KubeadmFlags} {
		if v := k.env[variable]; v.File == kubeletflags.StartEnvFile {
			k.env[variable] = unitconf.Value{Text: v.Text, File: origin}
		}
	}
	command := k.service.Command(k.env)
	k.predictable = len(command) > 0 && path.Base(command[0].Text) == "kubelet" && !strings.Contains(k.service.Get("ExecStart").Text, "%")
	k.next = parseFlags(command)
	k.flags = k.next
	if live {
		if p, ok := unitconf.Running(root, desired.Kubelet); ok {
			k.flags = attribute(parseFlags(unsourced(p.Args)), k.next)
		}
	}
	k.readSettings(root)
	return k
}

// attribute gives each running flag the file that still has it.
func attribute(running, next []flag) []flag {
	for i, f := range running {
		if j := slices.IndexFunc(next, func(n flag) bool { return n.Flag == f.Flag }); j >= 0 {
			running[i].file = next[j].file
		}
	}
	return running
}

func (k *kubeletView) readSettings(root tree.Root) {
	var names []string
	if f, ok := lookup(k.flags, "config"); ok {
		if k.mainConfig, k.hasMain = f.Value, root.Exists(f.Value); k.hasMain {
			names = append(names, f.Value)
		}
	}
	if f, ok := lookup(k.flags, "config-dir"); ok {
		names = append(names, dropIns(root, f.Value)...)
	}
	for _, name := range names {
		content, err := root.ReadFile(name)
		if err == nil {
			err = k.settings.Merge(name, content)
		}
		if err != nil {
			k.broken = append(k.broken, brokenFile{name, err})
		}
	}
	k.settings.MergeFlags(described(k.flags))
}

func described(flags []flag) []kubeletconf.Flag {
	list := make([]kubeletconf.Flag, len(flags))
	for i, f := range flags {
		list[i] = kubeletconf.Flag{Flag: f.Flag, Source: f.source()}
	}
	return list
}

// dropIns lists a config directory as the kubelet walks it.
func dropIns(root tree.Root, dir string) []string {
	var names []string
	entries, _ := root.ReadDir(dir) // a missing directory shows as our missing file
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.IsDir() {
			names = append(names, dropIns(root, name)...)
		} else if path.Ext(name) == ".conf" {
			names = append(names, name)
		}
	}
	return names
}
