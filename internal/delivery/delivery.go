// Package delivery renders what carries nodeagent and a config to a new VM: Ignition, Butane,
// cloud-config, or a Cluster API object. It does no I/O.
//
// A changed byte of output rolls a node pool, so the output depends on the input alone: it has no
// version stamp, and nothing is compressed, because deflate's bytes differ between Go releases. It also
// holds nothing that a later templating step would rewrite; see isPlain.
//
// The formats are small structs of our own, which fix the order and spelling of the output.
package delivery

import (
	"fmt"

	"github.com/nodeagent/nodeagent/internal/feature/proxy"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// configPath is where the config lands on the node.
const configPath = paths.Config

// Input is what every format delivers.
type Input struct {
	// Config is the merged config as canonical YAML.
	Config  []byte
	Cluster spec.Cluster
	Node    spec.Node
	Proxy   proxy.Config
	// States are the result of an offline compile. Only what is marked Deliver is shipped.
	States []desired.State
	// Binary is zero when the image has nodeagent.
	Binary Binary

	// SecretFiles are the files that the config takes secrets from.
	SecretFiles []string
	// Embedded holds the content of those that travel in the output, by their path on the node.
	Embedded map[string][]byte
	// InlineSecrets names the config's keys whose secret is in Config itself.
	InlineSecrets []string
}

// Format is one of Ignition, Butane, CloudInit and ClusterAPI.
type Format interface {
	encode(p payload, r diag.Report) (document, error)
}

// document is an encoded payload.
type document struct {
	content []byte
	// customData is what the document comes to in a VM's custom data.
	customData footprint
	// referenced lists the files that the document takes from elsewhere.
	referenced []string
}

// Render returns the document, and warnings that never hold a secret. Input that cannot be delivered
// gets a *Refusal.
func Render(in Input, format Format) ([]byte, diag.Problems, error) {
	p, err := newPayload(in)
	if err != nil {
		return nil, nil, err
	}
	r := diag.NewReport()
	doc, err := format.encode(p, r)
	if err != nil {
		return nil, nil, err
	}
	if err := doc.customData.check(in.Node.IsControlPlane(), r); err != nil {
		return nil, nil, err
	}
	_, isClusterAPI := format.(ClusterAPI)
	warnOfUndelivered(in, doc.referenced, isClusterAPI, r)
	return doc.content, r.Problems(), nil
}

// Refusal is a fault.Usage or a fault.TooLarge, with its own remedy. It never holds a secret.
type Refusal struct {
	Code          fault.Code
	Message, Hint string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(code fault.Code, hint, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...), hint}
}
