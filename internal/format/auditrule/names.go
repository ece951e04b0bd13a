package auditrule

import (
	"embed"
	"slices"
	"strings"
)

// nameFiles list what audit 4.0.2 knows by name: the system calls of each architecture, io_uring's operations,
// errors and record types. test/tools/audit-names writes them from the real libaudit.
//
//go:embed names
var nameFiles embed.FS

// laterNames are those that the tables in audit's lib/ have gained up to 4.2.1, by list.
var laterNames = map[string]string{
	"exit":       "file_getattr file_setattr getxattrat listns listxattrat open_tree_attr removexattrat rseq_slice_yield setxattrat",
	"io_uring":   "bind fixed_fd_install ftruncate listen uring_cmd128",
	"filesystem": "cgroup cgroup2",
}

func names(table string) []string {
	content, _ := nameFiles.ReadFile("names/" + table + ".txt") // an architecture of another machine has none
	return strings.Fields(string(content))
}

// isAmong ignores the letter case, as auditctl does for every name but "all" and "unset".
func isAmong(name string, valid []string) bool {
	return slices.ContainsFunc(valid, func(v string) bool { return strings.EqualFold(v, name) })
}

// abi names the tables of system calls that a value of the field arch stands for on each kind of node.
type abi struct{ amd64, arm64 string }

var abis = map[string]abi{
	"b64": {"x86_64", "aarch64"}, "x86_64": {amd64: "x86_64"}, "0xc000003e": {amd64: "x86_64"},
	"b32": {"i386", "arm"}, "0x40000003": {amd64: "i386"},
	"i386": {amd64: "i386"}, "i486": {amd64: "i386"}, "i586": {amd64: "i386"}, "i686": {amd64: "i386"},
	"aarch64": {arm64: "aarch64"}, "armv8l": {arm64: "aarch64"}, "0xc00000b7": {arm64: "aarch64"},
	"arm": {arm64: "arm"}, "armv6l": {arm64: "arm"}, "armv7l": {arm64: "arm"}, "0x40000028": {arm64: "arm"},
}
