// Package probe asks a mirror, a proxy or an API server whether it works from this node, and names the
// reason when it does not. Each probe ends within about five seconds, and never takes its proxy settings from
// the environment.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// Kind is a probe's outcome.
type Kind string

// Every kind but OK is a failure.
const (
	OK Kind = "ok"
	// DNS means that a name did not resolve.
	DNS Kind = "dns"
	// Refused means that no connection came about, or that it broke: a closed port, no route, a reset.
	Refused Kind = "refused"
	// TLS means that a certificate, the server's or ours, was not accepted, or that the port has no TLS.
	TLS Kind = "tls"
	// Unauthorized means that credentials are wrong, or needed and missing.
	Unauthorized Kind = "unauthorized"
	// ProxyFailed means that the proxy could not be reached, or would not pass the request on.
	ProxyFailed Kind = "proxy"
	// Timeout means that no answer came in time.
	Timeout Kind = "timeout"
	// HTTP means any other bad answer.
	HTTP Kind = "http"
)

// Result is what one probe found. Within a probe, one that failed travels as an error.
type Result struct {
	Kind Kind `json:"kind"`
	// Detail is one line. It holds no secret: of an answer it repeats only status codes, hosts and what is
	// wrong with a certificate.
	Detail string `json:"detail"`
	// Unverified marks an OK that proves the way to the server, but not our credentials or its identity.
	Unverified bool `json:"unverified,omitempty"`
	// Date is the API server's clock, to the second, or zero.
	Date time.Time `json:"date,omitzero"`
}

func (r Result) Error() string { return r.Detail }

func result(kind Kind, format string, args ...any) Result {
	return Result{Kind: kind, Detail: charset.Printable(fmt.Sprintf(format, args...), "")}
}

func unverified(format string, args ...any) Result {
	r := result(OK, format, args...)
	r.Unverified = true
	return r
}

// classify names an error met on the way to host. It passes on no unknown error's text, which may quote a
// URL or an answer.
func classify(host string, err error) Result {
	if r, ok := errors.AsType[Result](err); ok {
		return r
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		if e.IsNotFound {
			return result(DNS, "the name %s does not exist", e.Name)
		}
		return result(DNS, "the name %s could not be resolved: %s", e.Name, e.Err)
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return result(TLS, "the certificate of %s is not accepted: %v", host, e.Err)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" {
		return result(TLS, "%s ended the handshake: %v", host, e.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return result(TLS, "%s does not speak TLS on this port", host)
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() || errors.Is(err, context.Canceled) {
		return result(Timeout, "%s did not answer in time", host)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return result(Refused, "%s: %v", host, errno)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return result(Refused, "%s closed the connection without an answer", host)
	}
	return result(HTTP, "the answer of %s is not valid HTTP", host)
}

func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}
