package gather

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/tree"
)

var (
	// binDirs starts with /opt/bin, where Cluster API's images put the releases that they run instead of Flatcar's.
	binDirs = []string{"/opt/bin", "/usr/local/bin", "/usr/bin", "/usr/local/sbin", "/usr/sbin", "/bin"}
	// unitDirs are in systemd's order of precedence.
	unitDirs = []string{desired.UnitDir, "/run/systemd/system", "/usr/lib/systemd/system"}
)

// locate finds the binary that the program's unit runs, or failing that the first in binDirs.
func (p program) locate(root tree.Root) (string, fs.FileInfo) {
	var candidates []string
	if file := unitBinary(root, p.unit); path.IsAbs(file) && path.Base(file) == p.name {
		candidates = append(candidates, file)
	}
	for _, dir := range binDirs {
		candidates = append(candidates, dir+"/"+p.name)
	}
	for _, file := range candidates {
		if info, err := root.Stat(file); err == nil && info.Mode().IsRegular() {
			return file, info
		}
	}
	return "", nil
}

// unitBinary returns the program in the unit's last ExecStart. nodeagent's own drop-ins are passed over, so that
// the facts do not depend on an earlier run.
func unitBinary(root tree.Root, unit string) string {
	dropIns := map[string]string{}
	for _, dir := range slices.Backward(unitDirs) {
		files, _ := root.Glob(dir + "/" + unit + ".d/*.conf")
		for _, file := range files {
			if name := path.Base(file); !strings.Contains(name, "nodeagent") {
				dropIns[name] = file
			}
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(dropIns))) {
		content, _ := root.ReadFile(dropIns[name])
		if binary := lastExecStart(string(content)); binary != "" {
			return binary
		}
	}
	for _, dir := range unitDirs {
		if content, err := root.ReadFile(dir + "/" + unit); err == nil {
			return lastExecStart(string(content))
		}
	}
	return ""
}

func lastExecStart(unitFile string) (binary string) {
	for line := range strings.Lines(unitFile) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) != "ExecStart" {
			continue
		}
		if words := strings.Fields(value); len(words) > 0 {
			binary = strings.TrimLeft(strings.Trim(words[0], `"'\`), "@-:+!")
		}
	}
	return binary
}
