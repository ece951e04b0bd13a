// Package config finds, layers and decodes a NodeConfig, and places problems in the files that it came from.
// Judging the values is left to the features.
package config

import (
	"reflect"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/feature/disks"
	"github.com/nodeagent/nodeagent/internal/feature/files"
	"github.com/nodeagent/nodeagent/internal/feature/memory"
	"github.com/nodeagent/nodeagent/internal/feature/proxy"
	"github.com/nodeagent/nodeagent/internal/feature/reporting"
	"github.com/nodeagent/nodeagent/internal/feature/timesync"
	"github.com/nodeagent/nodeagent/internal/feature/trust"
	"github.com/nodeagent/nodeagent/internal/feature/units"
	"github.com/nodeagent/nodeagent/internal/feature/verifytimer"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/pkg/containerd"
	"github.com/nodeagent/nodeagent/pkg/hardening"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
	"github.com/nodeagent/nodeagent/pkg/teleport"
)

// The values of apiVersion and kind.
const (
	APIVersion = "nodeagent/v1"
	Kind       = "NodeConfig"
)

// NodeConfig is everything that an operator says about a node.
type NodeConfig struct {
	APIVersion string             `json:"apiVersion" required:"true" enum:"nodeagent/v1" doc:"The version of this format. A later layer may leave it out."`
	Kind       string             `json:"kind" required:"true" enum:"NodeConfig" doc:"What the file is. A later layer may leave it out."`
	Profile    spec.Profile       `json:"profile,omitempty" enum:"giantswarm,upstream" doc:"Whose defaults apply. upstream has Kubernetes' own pause image, and none of Giant Swarm's labels and unit masks. Default: giantswarm."`
	Cluster    spec.Cluster       `json:"cluster,omitzero" doc:"The cluster that the node joins."`
	Node       spec.Node          `json:"node,omitzero" doc:"The node's role, labels and taints."`
	Kubelet    kubelet.Config     `json:"kubelet,omitzero" doc:"Reservations, eviction and the kubelet's other settings."`
	Containerd containerd.Config  `json:"containerd,omitzero" doc:"Registries, mirrors, credentials and runtimes."`
	Proxy      proxy.Config       `json:"proxy,omitzero" doc:"The HTTP proxy for the node's services."`
	Hardening  hardening.Config   `json:"hardening,omitzero" doc:"Sysctls, kernel modules, masked units and groups."`
	Auditd     hardening.Audit    `json:"auditd,omitzero" doc:"The audit daemon and its rules."`
	Teleport   teleport.Config    `json:"teleport,omitzero" doc:"Access to the node through Teleport."`
	Disks      disks.Config       `json:"disks,omitzero" doc:"Data disks to format and mount."`
	Azure      *azure.Config      `json:"azure,omitempty" doc:"Labels from Azure's instance metadata. Without this section the metadata service is never asked."`
	Verify     verifytimer.Config `json:"verify,omitzero" doc:"A timer that compares the node with this config, and writes metrics."`
	Memory     memory.Config      `json:"memory,omitzero" doc:"Huge pages and swap."`
	Trust      trust.Config       `json:"trust,omitzero" doc:"Certificate authorities for the whole system."`
	Time       timesync.Config    `json:"time,omitzero" doc:"The servers that the clock follows."`
	Files      files.Config       `json:"files,omitempty" doc:"Your own files, by absolute path."`
	Units      units.Config       `json:"units,omitempty" doc:"Your own systemd units, and changes to the image's, by name."`
	Report     reporting.Config   `json:"report,omitzero" doc:"What the node tells its cluster."`
}

// Loaded is a config together with where its values came from.
type Loaded struct {
	// Config holds everything that did decode, so that features can add their problems to the same pass.
	Config   NodeConfig
	Problems diag.Problems
	// Parsed is false when a file is not YAML or all are empty. Config is then zero.
	Parsed bool

	layers []*yamldoc.Node
	merged *yamldoc.Node
	// failed are the values that Config lacks because of one of Problems.
	failed []diag.Path
}

// Load layers the sources, of which later ones win, and decodes the result.
func Load(sources []Source) *Loaded {
	l := &Loaded{}
	for _, source := range sources {
		doc, problems := yamldoc.Parse(source.Name, source.Data)
		l.Problems = append(l.Problems, problems...)
		if doc != nil {
			l.layers = append(l.layers, doc)
		}
	}
	l.merged = yamldoc.Merge(reflect.TypeFor[NodeConfig](), l.layers...)
	if len(l.layers) < len(sources) {
		return l
	}
	if p := l.notAConfig(); p != nil {
		l.Problems = append(l.Problems, *p)
		return l
	}
	problems, failed := yamldoc.Decode(l.merged, &l.Config)
	l.Problems = append(l.Problems, problems...)
	l.failed = failed
	l.Parsed = true
	l.checkSecrets()
	if len(l.layers) > 1 {
		l.noteReplacedLists(l.merged, nil)
	}
	return l
}

// YAML returns the config as one canonical document that loads back equal. It holds the inline secrets,
// but never what a secret file holds.
func (l *Loaded) YAML() []byte { return yamldoc.Marshal(yamldoc.Encode(&l.Config)) }

// notAConfig names a file that is something else altogether, where an error for each key would not help.
func (l *Loaded) notAConfig() *diag.Problem {
	p := diag.Problem{Severity: diag.Error}
	switch kind := l.merged.Get("kind"); {
	case !l.merged.IsSet():
		p.Message = "the config is empty"
		p.Hintf("it needs at least apiVersion: %s and kind: %s", APIVersion, Kind)
		l.merged.Place(&p)
	case kind == nil && l.merged.Get("apiVersion") == nil && l.merged.Get("global").IsSet():
		p.Message = "this looks like Helm values, not a " + Kind + ": apiVersion and kind are missing"
		p.Hint = "convert it with: nodeagent import FILE --pool NAME"
		l.merged.Entry("global").Place(&p)
	default:
		return nil
	}
	return &p
}
