//go:build e2e

package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

// mockMetadata stands in for Azure's metadata service, and returns the config layer that uses it.
func mockMetadata(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", lab.HostIP+":0")
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(serveMetadata)}}
	server.Start()
	t.Cleanup(server.Close)
	return "azure: {endpoint: '" + server.URL + "', nodeLabels: {tags: [owner]}}\n"
}

func serveMetadata(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/metadata/instance" || r.Header.Get("Metadata") != "true" || !r.URL.Query().Has("api-version") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, `{"compute": {"vmSize": "Standard_F2s_v2", "location": "westeurope", "zone": "2",
		"priority": "Spot", "tagsList": [{"name": "owner", "value": "checkout"}]}}`)
}
