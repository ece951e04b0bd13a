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

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Format is one of Ignition, Butane, CloudInit and ClusterAPI.
type Format interface {
	encode(p payload, r diag.Report) (document, error)
}

// document is an encoded payload.
type document struct {
	content []byte
	// size is what the document comes to in a VM's custom data.
	size customdata.Size
	// referenced lists the files that the document takes from elsewhere.
	referenced []string
}

// Render returns the document, and warnings that never hold a secret. Input that cannot be delivered
// gets a fault.Usage or a fault.TooLarge, with a hint.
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
	_, isClusterAPI := format.(ClusterAPI)
	if err := checkSize(doc.size, in.Node.IsControlPlane(), isClusterAPI, r); err != nil {
		return nil, nil, err
	}
	warnOfUndelivered(in, doc.referenced, isClusterAPI, r)
	return doc.content, r.Problems(), nil
}

func refuse(code fault.Code, hint, format string, args ...any) error {
	return &fault.Error{Code: code, Err: fmt.Errorf(format, args...), Hint: hint}
}
