package override

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const nameServiceFile = "/etc/nsswitch.conf"

// judgeNameService finds a resolver that asks DNS before it reads /etc/hosts. Within that file nodeagent wins,
// because the engine puts its line first.
func (n *node) judgeNameService() {
	if len(n.hosts) == 0 {
		return
	}
	content, _ := n.ReadFile(nameServiceFile)
	for i, line := range strings.Split(string(content), "\n") {
		line, _, _ = strings.Cut(line, "#")
		list, isHosts := strings.CutPrefix(strings.TrimSpace(line), "hosts:")
		sources := strings.Fields(list)
		// systemd-resolved reads /etc/hosts too.
		first := slices.IndexFunc(sources, func(s string) bool { return s == "files" || s == "resolve" || s == "dns" })
		if isHosts && first >= 0 && sources[first] == "dns" {
			n.add(Override{
				Code: fault.FileOverridden, Subject: desired.HostsFile, Expected: "read before DNS", Actual: "passed over",
				By: atLine(nameServiceFile, i+1), Fix: n.fix(nameServiceFile, "Put files before dns", "run `systemctl restart kubelet`"),
			})
		}
	}
}
