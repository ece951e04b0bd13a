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

func imageFiles() []string { return append(unitconf.Patterns(desired.Kubelet), imageEnvFiles...) }

// fileFlags are flags and the file that sets them.
type fileFlags struct {
	file  string
	flags []kubeletflags.Flag
}

// imageUnit is how kubelet.service would run without nodeagent.
type imageUnit struct {
	// command holds the flags written out in ExecStart, and extra those in KUBELET_EXTRA_ARGS.
	command, extra fileFlags
	// ignoresExtraArgs is set when ExecStart does not use that variable.
	ignoresExtraArgs bool
	// unread are environment files that Needs cannot foresee.
	unread []string
	// later are drop-ins whose environment files are read after ours.
	later []string
}

// readImageUnit follows systemd: the last assignment wins, and any EnvironmentFile beats Environment.
// It never reads nodeagent's own files, so a second run sees what the first saw.
func readImageUnit(f facts.Facts) imageUnit {
	ours := path.Base(kubeletflags.UnitDropIn)
	files := slices.DeleteFunc(unitconf.Files(nodefiles.List(f.Files), desired.Kubelet), func(f facts.File) bool { return path.Base(f.Path) == ours })
	service := unitconf.Parse(files...)
	start := service.Get("ExecStart")
	extra := service.Variable(kubeletflags.ExtraArgs)
	envFiles := service.EnvironmentFiles()
	words := slices.DeleteFunc(kubeletflags.Split(start.Text), func(w string) bool { return strings.HasPrefix(w, "$") })
	u := imageUnit{
		command:          fileFlags{start.File, kubeletflags.ParseArgs(words[min(1, len(words)):])},
		extra:            fileFlags{extra.File, kubeletflags.Parse(extra.Text)},
		ignoresExtraArgs: start.File != "" && !strings.Contains(start.Text, kubeletflags.ExtraArgs),
	}
	for _, file := range files {
		if name := path.Base(file.Path); name != desired.Kubelet && name > ours && setsEnvironmentFile(file) {
			u.later = append(u.later, file.Path)
		}
	}
	if u.command.file == "" { // no unit at hand, as in a tree given with --root
		envFiles = imageEnvFiles
	}
	for _, name := range envFiles {
		content, _ := f.File(name)
		if line, ok := envfile.Lookup(envfile.Parse(content), kubeletflags.ExtraArgs); ok && name != kubeletflags.EnvFile {
			u.extra = fileFlags{name, kubeletflags.Parse(line)}
		}
		if !slices.Contains(imageEnvFiles, name) && name != facts.KubeadmFlags && name != paths.ProxyEnv {
			u.unread = append(u.unread, name)
		}
	}
	return u
}

// setsEnvironmentFile makes an exception for the proxy's file, which holds no flags.
func setsEnvironmentFile(file facts.File) bool {
	s := unitconf.Parse(file)
	return s.Get("EnvironmentFile").File != "" && !slices.Equal(s.EnvironmentFiles(), []string{paths.ProxyEnv})
}
