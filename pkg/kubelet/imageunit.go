package kubelet

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// imageEnvFiles are those that Cluster API's images read, in that order.
var imageEnvFiles = []string{paths.KubeletSysconfig, paths.KubeletDefaults}

// fileFlags are flags and the file that sets them.
type fileFlags struct {
	file  string
	flags []kubeletflags.Flag
}

// readImageUnit returns the flags with which kubelet.service would run without nodeagent: those written out in
// ExecStart, and those in KUBELET_EXTRA_ARGS.
//
// As in systemd, the last assignment wins, and any EnvironmentFile beats Environment. nodeagent's own files are
// never read, so a second run sees what the first saw.
func (r *renderer) readImageUnit() (command, extra fileFlags) {
	ours := path.Base(kubeletflags.UnitDropIn)
	files := unitconf.Files(nodefiles.List(r.in.Facts.Files), desired.Kubelet)
	files = slices.DeleteFunc(files, func(f facts.File) bool { return path.Base(f.Path) == ours })
	service := unitconf.Parse(files...)
	start := service.Get("ExecStart")
	envFiles := service.EnvironmentFiles()
	if start.File == "" { // no unit at hand, as in a tree given with --root
		envFiles = imageEnvFiles
	}

	variable := service.Variable(kubeletflags.ExtraArgs)
	for _, name := range envFiles {
		content, _ := r.in.Facts.File(name)
		if line, ok := envfile.Lookup(envfile.Parse(content), kubeletflags.ExtraArgs); ok && name != kubeletflags.EnvFile {
			variable = unitconf.Value{Text: line, File: name}
		}
		if !slices.Contains(imageEnvFiles, name) && name != facts.KubeadmFlags && name != paths.ProxyEnv { // Needs cannot foresee it
			r.report.Notef("the kubelet's unit reads %s, and any %s there is replaced by nodeagent's", name, kubeletflags.ExtraArgs).
				Hintf("flags that must stay belong in %s", paths.KubeletDefaults)
		}
	}

	words := slices.DeleteFunc(kubeletflags.Split(start.Text), func(w string) bool { return strings.HasPrefix(w, "$") })
	command = fileFlags{start.File, kubeletflags.ParseArgs(words[min(1, len(words)):])}
	for _, f := range command.flags {
		if r.removed(f.Name) {
			r.report.Warnf("ExecStart in %s has --%s, with which kubelet %s does not start", start.File, f.Name, r.release).Hintf("remove it there")
		}
	}
	return command, fileFlags{variable.File, kubeletflags.Parse(variable.Text)}
}
