package verify

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func judgeMemory(c change.Change) Finding {
	f := Finding{Code: fault.MemoryDiffers, Subject: c.Name, Expected: c.To, Actual: cmp.Or(c.From, "unknown")}
	if c.Kind == change.HugePages {
		f.Code = fault.HugePages
		f.Fix = "Run `nodeagent apply`. If the kernel still has another number, drain the node and reboot it, or ask for fewer or smaller pages."
	}
	return f
}
