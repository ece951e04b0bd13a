package probe

import (
	"crypto/x509"
	"net/http"
	"testing"
)

func TestTrustingAddsARoot(t *testing.T) {
	s := serveTLS(t, respond(http.StatusOK))
	e := endpoint("https://" + s.host + "/v2/")
	want(t, loopback().Mirror(t.Context(), e), TLS, "certificate")
	want(t, loopback().Trusting([]*x509.Certificate{s.Certificate()}).Mirror(t.Context(), e), OK, "answers")
}
