package hardening

import (
	"fmt"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/modprobeconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	modulesFile   = "/etc/modules-load.d/nodeagent.conf"
	maxModuleName = 55 // the kernel's limit
)

func renderModules(names []string, out *desired.State, r diag.Report) {
	content := []byte(desired.Header)
	seen := map[string]bool{}
	for i, name := range names {
		if !checkModuleName(name, r.Index(i)) {
			continue
		}
		if id := modprobeconf.Canonical(name); !seen[id] {
			seen[id] = true
			out.Modules = append(out.Modules, name)
			content = fmt.Appendln(content, name)
		}
	}
	if len(seen) > 0 {
		out.Files = append(out.Files, desired.File{Path: modulesFile, Mode: 0o644, Content: content})
	}
}

func checkModuleName(name string, r diag.Report) bool {
	if !charset.Only(name, "_-") || name[0] == '-' || len(name) > maxModuleName {
		r.Errorf("%q is not a kernel module's name", name).Hintf("write it like br_netfilter, without .ko or parameters")
		return false
	}
	return true
}
