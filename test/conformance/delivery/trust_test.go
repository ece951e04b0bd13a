//go:build conformance

package delivery_test

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func TestTheDownloadTrustsTheConfigsCAs(t *testing.T) {
	const file = "/etc/nodeagent/it's a ca.pem"
	server, ca := servePrivate(t)
	other := spec.NewSecret(castoretest.New(t, "Other", 1).PEM())
	with := func(certificates map[string]spec.Secret) fetcher {
		in := delivery.Input{Binary: binaryAt(server.URL, program)}
		in.Trust.Certificates = certificates
		return deliver(t, in, 3)
	}
	with(map[string]spec.Secret{"corp": spec.NewSecret(string(ca))}).wantInstalled(program)
	with(map[string]spec.Secret{"other": other, "corp": {File: file}}).wantFailure("certificate")

	f := with(map[string]spec.Secret{"a": {File: "/etc/nodeagent/missing"}, "corp": {File: file}})
	write(t, f.root+file, 0o600, "\ufeff"+string(ca[:len(ca)-1]))
	f.wantInstalled(program)
}
