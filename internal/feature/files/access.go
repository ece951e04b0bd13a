package files

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/accounts"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Flatcar keeps the system's accounts in the read-only second file of each.
var (
	userFiles  = []string{"/etc/passwd", "/usr/share/baselayout/passwd"}
	groupFiles = []string{"/etc/group", facts.ImageGroups}
)

func parseMode(text string, r diag.Report) fs.FileMode {
	mode, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 9)
	if err == nil && (text[0] == '0' || usual(mode)) {
		return fs.FileMode(mode)
	}
	problem := r.Errorf("%q is not a mode in octal, of at most 0777", text)
	problem.Hintf("write it like 0644")
	// Ignition's JSON has modes in decimal, and so has YAML that a tool has read and written again.
	if decimal, err := strconv.ParseUint(text, 10, 9); err == nil && usual(decimal) {
		problem.Hintf(`did you mean "%04o"? The quotes keep other tools from turning it into %d`, decimal, decimal)
	}
	return 0
}

// usual reports whether the owner may read, and nobody may do more than the owner.
func usual(mode uint64) bool {
	owner := mode >> 6
	return owner&4 != 0 && (mode>>3|mode)&7&^owner == 0
}

func findOwner(text string, machine facts.Facts, r diag.Report) desired.Owner {
	user, group, hasGroup := strings.Cut(text, ":")
	if !accounts.ValidName(user) || hasGroup && !accounts.ValidName(group) {
		r.Errorf("%q is not an owner", text).Hintf("write it like core, core:core or 1000:1000")
		return desired.Owner{}
	}
	owner := desired.Owner{UID: findID("user", user, userFiles, machine, r)}
	if hasGroup {
		owner.GID = findID("group", group, groupFiles, machine, r)
	}
	return owner
}

func findID(kind, name string, files []string, machine facts.Facts, r diag.Report) int {
	if id, ok := accounts.Number(name); ok || name == "root" {
		return id
	}
	for _, file := range files {
		content, _ := machine.File(file)
		if id, ok := accounts.ID(content, name); ok {
			return id
		}
	}
	const hint = "give its number, or create it in the KubeadmConfig's users"
	if machine.Live {
		r.Errorf("this node has no %s %s", kind, name).Hintf(hint)
	} else if !machine.Offline {
		r.Warnf("there is no %s %s under this root, so root stands in", kind, name).Hintf(hint)
	}
	return 0
}
