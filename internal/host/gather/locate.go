package gather

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// binDirs starts with /opt/bin, where Cluster API's images put the releases that they run instead of Flatcar's.
var binDirs = []string{"/opt/bin", "/usr/local/bin", "/usr/bin", "/usr/local/sbin", "/usr/sbin", "/bin"}

// locate finds the binary that the program's unit runs, or failing that the first in binDirs.
func (p program) locate(root tree.Root) string {
	var candidates []string
	if file := unitBinary(root, p.unit); path.IsAbs(file) && path.Base(file) == p.name {
		candidates = append(candidates, file)
	}
	for _, dir := range binDirs {
		candidates = append(candidates, dir+"/"+p.name)
	}
	for _, file := range candidates {
		if info, err := root.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return ""
}

// unitBinary returns the program in the unit's last ExecStart. nodeagent's own drop-ins are passed over, so that
// the facts do not depend on an earlier run.
func unitBinary(root tree.Root, unit string) string {
	files := slices.DeleteFunc(unitconf.Files(root, unit), func(f facts.File) bool { return strings.Contains(path.Base(f.Path), "nodeagent") })
	if words := unitconf.Parse(files...).Command(nil); len(words) > 0 {
		return strings.TrimLeft(words[0].Text, "@-:+!")
	}
	return ""
}
