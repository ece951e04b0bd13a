// Package reporting has the node write its state to its own Node.
package reporting

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/systemd"
)

const dropIn = "nodeagent-verify.service.d/60-nodeagent-report.conf"

// Switch is the file that exists while a config with report.node is in force. It has the timed verify report too.
const Switch = desired.UnitDir + "/" + dropIn

// Config is the report section.
type Config struct {
	Node bool `json:"node,omitempty" doc:"Write annotations, a condition and Events to this node's Node, with the kubelet's credentials, and keep its labels as the config has them."`
}

// Share tells the kubelet's feature that labels reach a Node that exists already.
func (c Config) Share(in *feature.Input) { in.LabelsInPlace = c.Node }

// Render adds the section to out.
func (c Config) Render(_ feature.Input, out *desired.State, _ diag.Report) {
	if c.Node {
		out.Files = append(out.Files, unitfile.File(dropIn,
			unitfile.Option{Section: "Service", Name: "ExecStopPost", Value: "-" + systemd.Binary + " hook queue-report"}))
	}
}
