package systemd

import "github.com/nodeagent/nodeagent/internal/model/desired"

// Render adds the units that run nodeagent on every boot and order the node's services after it.
func Render(out *desired.State) {
	for _, name := range []string{
		desired.Nodeagent,
		"nodeagent-confirm.service",
		"nodeagent-watch-join.service",
		"kubeadm.service.d/50-nodeagent.conf",
	} {
		out.Files = append(out.Files, File(name))
	}
	out.Units = append(out.Units, desired.Unit{Name: desired.Nodeagent, WantedBy: "multi-user.target", Deliver: true})
}
