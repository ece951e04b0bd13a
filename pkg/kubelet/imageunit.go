package kubelet

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/envfile"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/kubeletflags"
)

var (
	// unitDirs are in rising precedence.
	unitDirs = []string{"/usr/lib/systemd/system", desired.UnitDir}
	// imageEnvFiles are those that Cluster API's images read, in that order.
	imageEnvFiles = []string{"/etc/sysconfig/kubelet", "/etc/default/kubelet"}
)

func imageFiles() []string {
	files := slices.Clone(imageEnvFiles)
	for _, dir := range unitDirs {
		files = append(files, dir+"/"+desired.Kubelet, dir+"/"+desired.Kubelet+".d/*.conf")
	}
	return files
}

// sourced are flags and the file that sets them.
type sourced struct {
	file  string
	flags []kubeletflags.Flag
}

// imageUnit is how kubelet.service would run without nodeagent.
type imageUnit struct {
	// command holds the flags written out in ExecStart, and extra those in KUBELET_EXTRA_ARGS.
	command, extra sourced
	// deaf is set when ExecStart does not use that variable.
	deaf bool
	// unread are environment files that Needs cannot foresee.
	unread []string
	// later are drop-ins whose environment files are read after ours.
	later []string
}

// readImageUnit follows systemd: the last assignment wins, and any EnvironmentFile beats Environment.
// It never reads nodeagent's own files, so a second run sees what the first saw.
func readImageUnit(f facts.Facts) imageUnit {
	var u imageUnit
	var envFiles []string
	for _, file := range unitFiles(f) {
		options, _ := unit.DeserializeOptions(bytes.NewReader(file.Content)) // systemd too uses what it could read
		for _, o := range options {
			switch value := strings.ReplaceAll(o.Value, "\\\n", " "); o.Section + "." + o.Name {
			case "Service.ExecStart":
				words := slices.DeleteFunc(kubeletflags.Split(value), func(w string) bool { return strings.HasPrefix(w, "$") })
				u.command = sourced{file.Path, kubeletflags.ParseArgs(words[min(1, len(words)):])}
				u.deaf = !strings.Contains(value, kubeletflags.ExtraArgs)
			case "Service.Environment":
				u.setEnvironment(file.Path, value)
			case "Service.EnvironmentFile":
				if envFiles = append(envFiles, strings.TrimPrefix(value, "-")); value == "" {
					envFiles = nil
				}
				if path.Base(file.Path) != desired.Kubelet && path.Base(file.Path) > path.Base(kubeletflags.UnitDropIn) &&
					value != "-"+proxyEnvFile && !slices.Contains(u.later, file.Path) {
					u.later = append(u.later, file.Path)
				}
			}
		}
	}
	if u.command.file == "" { // no unit at hand, as in a tree given with --root
		envFiles = imageEnvFiles
	}
	for _, name := range envFiles {
		content, _ := f.File(name)
		if line, ok := envfile.Lookup(envfile.Parse(content), kubeletflags.ExtraArgs); ok && name != kubeletflags.EnvFile {
			u.extra = sourced{name, kubeletflags.Parse(line)}
		}
		if !slices.Contains(imageEnvFiles, name) && name != facts.KubeadmFlags && name != proxyEnvFile {
			u.unread = append(u.unread, name)
		}
	}
	return u
}

func (u *imageUnit) setEnvironment(file, assignments string) {
	if assignments == "" {
		u.extra = sourced{}
	}
	for _, assignment := range kubeletflags.Split(assignments) {
		if line, ok := strings.CutPrefix(assignment, kubeletflags.ExtraArgs+"="); ok {
			u.extra = sourced{file, kubeletflags.Parse(line)}
		}
	}
}

// unitFiles returns kubelet.service and others' drop-ins, in the order in which systemd reads them.
func unitFiles(f facts.Facts) []facts.File {
	byName := map[string]facts.File{}
	for _, dir := range unitDirs {
		if content, ok := f.File(dir + "/" + desired.Kubelet); ok {
			byName[""] = facts.File{Path: dir + "/" + desired.Kubelet, Content: content}
		}
		for _, file := range f.Glob(dir + "/" + desired.Kubelet + ".d/*.conf") {
			byName[path.Base(file.Path)] = file
		}
	}
	delete(byName, path.Base(kubeletflags.UnitDropIn))
	var files []facts.File
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}
