package kubeletconf

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Flag is a flag with the file that gives it, if any does.
type Flag struct {
	kubeletflags.Flag
	File string
}

// Source describes where the flag comes from. It starts with --, unlike a file's path.
func (f Flag) Source() string {
	if f.File == "" {
		return "--" + f.Name + " on the running command line"
	}
	return "--" + f.Name + " in " + f.File
}

// ParseFlags passes over the words that belong to no flag, such as the program's name.
func ParseFlags(words []unitconf.Value) []Flag {
	var flags []Flag
	for i, word := range words {
		args := []string{word.Text}
		if i+1 < len(words) {
			args = append(args, words[i+1].Text)
		}
		if f := kubeletflags.ParseArgs(args)[0]; f.Name != "" {
			source := word.File
			if i+1 < len(words) && f.Value == words[i+1].Text {
				source = words[i+1].File
			}
			flags = append(flags, Flag{f, source})
		}
	}
	return flags
}

// Lookup returns the last flag of a name, which is the one that counts.
func Lookup(flags []Flag, name string) (Flag, bool) {
	for _, f := range slices.Backward(flags) {
		if f.Name == name {
			return f, true
		}
	}
	return Flag{}, false
}

// Command is how systemd starts the kubelet.
type Command struct {
	Service unitconf.Service
	Env     map[string]unitconf.Value
	// Next are the flags of its next start. Flags are those of the running process, or else the same.
	Next, Flags []Flag
	// Predictable is false when Next may lack flags, because a wrapper or a specifier stands in between.
	Predictable bool
}

// assumedUnit stands in where a tree has no kubelet.service.
const assumedUnit = "[Service]\nEnvironmentFile=-" + facts.KubeadmFlags +
	"\nExecStart=kubelet --config=" + kubeletflags.MainConfig + " $" + kubeletflags.KubeadmArgs + " $" + kubeletflags.ExtraArgs + "\n"

// ReadCommand follows the kubelet's unit and its environment files. With live, it also finds the running process.
func ReadCommand(files nodefiles.Reader, live bool) Command {
	units := unitconf.Files(files, desired.Kubelet)
	c := Command{Service: unitconf.Parse(units...)}
	if c.Service.Get("ExecStart").Text == "" {
		c.Service = unitconf.Parse(append([]facts.File{{Content: []byte(assumedUnit)}}, units...)...)
	}
	rendered, _ := files.ReadFile(kubeletflags.EnvFile)
	kubeadmFlags, _ := files.ReadFile(facts.KubeadmFlags)
	c.Env = c.Service.Environment(files, facts.File{Path: kubeletflags.StartEnvFile, Content: kubeletflags.StartEnv(rendered, kubeadmFlags)})
	// That file is written at each start, from the two that a person can edit.
	for variable, origin := range map[string]string{kubeletflags.ExtraArgs: kubeletflags.EnvFile, kubeletflags.KubeadmArgs: facts.KubeadmFlags} {
		if v := c.Env[variable]; v.File == kubeletflags.StartEnvFile {
			c.Env[variable] = unitconf.Value{Text: v.Text, File: origin}
		}
	}
	words := c.Service.Command(c.Env)
	c.Predictable = len(words) > 0 && path.Base(words[0].Text) == "kubelet" && !strings.Contains(c.Service.Get("ExecStart").Text, "%")
	c.Next = ParseFlags(words)
	c.Flags = c.Next
	if live {
		if p := unitconf.Running(files, desired.Kubelet); p != nil {
			c.Flags = attribute(ParseFlags(p.Args), c.Next)
		}
	}
	return c
}

// attribute gives each running flag the file that still has it.
func attribute(running, next []Flag) []Flag {
	for i, f := range running {
		if j := slices.IndexFunc(next, func(n Flag) bool { return n.Flag == f.Flag }); j >= 0 {
			running[i].File = next[j].File
		}
	}
	return running
}
