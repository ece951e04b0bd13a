package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
)

// APIServer asks the API server at HOST[:PORT] whether it is ready, without credentials; the port defaults
// to 443. A refusal of anonymous requests counts as ready. Without a CA, as before a join, the certificate is
// not checked and the result is Unverified.
//
// The result has the server's Date whenever it answers, even behind a certificate that is not accepted:
// a wrong clock on this node is one reason for that.
func (n Network) APIServer(ctx context.Context, hostPort string, caPEM []byte) Result {
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	// Nothing secret is sent, so an unchecked connection gives nothing away.
	unchecked := &tls.Config{InsecureSkipVerify: true}
	if len(caPEM) == 0 {
		r := n.client(unchecked).askReady(ctx, hostPort)
		r.Unverified = r.Kind == OK
		return r
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(caPEM) {
		return result(TLS, "the cluster's CA holds no PEM certificate")
	}
	r := n.client(&tls.Config{RootCAs: roots}).askReady(ctx, hostPort)
	if r.Kind == TLS {
		r.Date = n.client(unchecked).askReady(ctx, hostPort).Date
	}
	return r
}

// ClusterInfo returns the public ConfigMap from which kubeadm learns the cluster's CA. As for kubeadm, trust
// comes from the signature in it, and not from the connection.
func (n Network) ClusterInfo(ctx context.Context, hostPort string) ([]byte, Result) {
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	answer, err := n.client(&tls.Config{InsecureSkipVerify: true}).get(ctx, "https://"+hostPort+"/api/v1/namespaces/kube-public/configmaps/cluster-info", "")
	if err != nil {
		return nil, result(Timeout, "%s did not answer when asked for cluster-info", hostPort)
	}
	if answer.StatusCode != http.StatusOK {
		return nil, result(HTTP, "%s does not hand out cluster-info: %s", hostPort, http.StatusText(answer.StatusCode))
	}
	body, _ := io.ReadAll(answer.Body) // from memory
	return body, Result{Kind: OK}
}

func (c *client) askReady(ctx context.Context, hostPort string) Result {
	answer, err := c.get(ctx, "https://"+hostPort+"/readyz", "")
	if err != nil {
		return classify(hostPort, err)
	}
	r := result(HTTP, "%s answers %s when asked whether it is ready", hostPort, statusText(answer.StatusCode))
	if answer.StatusCode == http.StatusOK || isDenial(answer.StatusCode) {
		r = result(OK, "%s answers", hostPort)
	}
	r.Date, _ = http.ParseTime(answer.Header.Get("Date")) // zero without a date
	return r
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
