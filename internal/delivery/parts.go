package delivery

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// A file that is too large for one entry of files travels as PATH.part1, PATH.part2 and so on. A unit joins them
// with the shell alone, since the download's own CA bundle may be such a file.
const (
	partSuffix   = ".part"
	joinUnitName = "nodeagent-parts.service"
)

// inParts returns the entries that carry a file. Parts are base64, which Cluster API passes on byte for byte.
func inParts(f file) []File {
	if whole := f.listed(); len(whole.Content) <= customdata.MaxFileContent {
		return []File{whole}
	}
	var parts []File
	for chunk := range slices.Chunk(f.content, base64.StdEncoding.DecodedLen(customdata.MaxFileContent)) {
		parts = append(parts, File{
			Path: f.path + partSuffix + strconv.Itoa(len(parts)+1), Permissions: permissions(f.mode),
			Encoding: "base64", Content: base64.StdEncoding.EncodeToString(chunk),
		})
	}
	return parts
}

// wholePath returns the file that path is a part of, or else path.
func wholePath(path string) string {
	if whole, ok := strings.CutSuffix(strings.TrimRight(path, "0123456789"), partSuffix); ok {
		return whole
	}
	return path
}

// large returns the files that do not fit in one entry.
func (p *payload) large() []file {
	return slices.DeleteFunc(slices.Clone(p.files), func(f file) bool { return encodedSize(f.content) <= customdata.MaxFileContent })
}

func (p *payload) addJoinUnit() {
	if large := p.large(); len(large) > 0 {
		p.add(joinUnit(large))
		p.enabled = append(p.enabled, joinUnitName)
	}
}

// joinUnit removes the parts once the whole is safely there, so it can be cut short and run again, and never
// undoes a later edit. checkPaths keeps quotes, spaces, % and $ out of the paths.
func joinUnit(files []file) desired.File {
	users := fetchUnit + " " + paths.TeleportInitUnit + " " + desired.Nodeagent
	options := []unitfile.Option{
		{Section: "Unit", Name: "Description", Value: "Join the files that nodeagent got in parts"},
		{Section: "Unit", Name: "Before", Value: users},
		{Section: "Service", Name: "Type", Value: "oneshot"},
		{Section: "Service", Name: "UMask", Value: "0077"},
		{Section: "Service", Name: "StandardError", Value: "journal+console"},
	}
	for _, f := range files {
		parts := strings.Join(pathsOf(inParts(f)), " ")
		script := fmt.Sprintf("cat %[2]s >%[1]s.new; chmod %[3]s %[1]s.new; sync %[1]s.new; mv %[1]s.new %[1]s; rm %[2]s", f.path, parts, permissions(f.mode))
		options = append(options,
			unitfile.Option{Section: "Unit", Name: "ConditionPathExists", Value: "|" + f.path + partSuffix + "1"},
			unitfile.Option{Section: "Service", Name: "ExecStart", Value: fmt.Sprintf("/bin/sh -ec 'test -e %s%s1 || exit 0; %s'", f.path, partSuffix, script)})
	}
	return unitfile.File(joinUnitName, append(options, unitfile.Option{Section: "Install", Name: "RequiredBy", Value: users})...)
}
