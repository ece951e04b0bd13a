// Package swapfile reads the state of nodeagent's swap file.
package swapfile

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Path returns the file's path as the kernel lists it: without the links that lead to its directory.
func Path(root tree.Root) (string, error) {
	dir, err := root.Resolve(path.Dir(desired.SwapFile))
	return path.Join(dir, path.Base(desired.SwapFile)), err
}

// Read takes anything but a regular file for someone else's, and so for no swap file.
func Read(root tree.Root) (facts.SwapFile, error) {
	name, err := Path(root)
	if err != nil {
		return facts.SwapFile{}, err
	}
	info, err := os.Lstat(root.Host(name))
	if tree.Absent(err) || err == nil && !info.Mode().IsRegular() {
		return facts.SwapFile{}, nil
	} else if err != nil {
		return facts.SwapFile{}, err
	}
	file := facts.SwapFile{Exists: true, Bytes: info.Size()}
	table, err := root.ReadFile("/proc/swaps")
	if err != nil && !tree.Absent(err) { // a kernel without swap has no such file
		return file, err
	}
	for line := range strings.Lines(string(table)) {
		// The columns are the path, the type, the size and the used part in KiB, and the priority.
		if columns := strings.Fields(line); len(columns) == 5 && columns[0] == name {
			used, err := strconv.ParseInt(columns[3], 10, 53)
			file.On = true
			file.UsedBytes = used << 10
			return file, err
		}
	}
	return file, nil
}
