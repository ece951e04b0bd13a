//go:build linux

package lab

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	_ "embed"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"text/template"
)

const (
	tokenID     = "labtok"
	tokenSecret = "0123456789abcdef"
	// JoinToken is the cluster's bootstrap token.
	JoinToken = tokenID + "." + tokenSecret

	requestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
)

//go:embed join.yaml.tmpl
var joinObjects string

// allowJoins creates what "kubeadm init" would have left in the cluster.
func (c *Cluster) allowJoins() error {
	kubeconfig := fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","clusters":[{"name":"","cluster":{"server":%q,"certificate-authority-data":%q}}]}`,
		"https://"+APIEndpoint, base64.StdEncoding.EncodeToString(c.ca.pem))
	var objects strings.Builder
	err := template.Must(template.New("join").Parse(joinObjects)).Execute(&objects, struct {
		TokenID, TokenSecret, Kubeconfig, Signature, Version, Endpoint string
	}{tokenID, tokenSecret, kubeconfig, signWithToken(kubeconfig), c.version, APIEndpoint})
	if err != nil {
		return err
	}
	for object := range strings.SplitSeq(objects.String(), "\n---\n") {
		header, _, _ := strings.Cut(object, "\n")
		if err := c.call(http.MethodPost, strings.TrimPrefix(header, "# POST "), []byte(object), nil); err != nil {
			return err
		}
	}
	return nil
}

// signWithToken returns the detached JWS by which kubeadm comes to trust cluster-info.
func signWithToken(content string) string {
	encode := base64.RawURLEncoding.EncodeToString
	header := encode([]byte(`{"alg":"HS256","kid":"` + tokenID + `"}`))
	mac := hmac.New(sha256.New, []byte(tokenSecret))
	mac.Write([]byte(header + "." + encode([]byte(content))))
	return header + ".." + encode(mac.Sum(nil))
}

// signRequests approves and signs every certificate request that is waiting.
func (c *Cluster) signRequests() error {
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Spec     struct{ Request []byte }
			Status   struct{ Certificate []byte }
		}
	}
	err := c.call(http.MethodGet, requestsPath, nil, &list)
	for _, item := range list.Items {
		if item.Status.Certificate == nil {
			err = errors.Join(err, c.signRequest(item.Metadata.Name, item.Spec.Request))
		}
	}
	return err
}

func (c *Cluster) signRequest(name string, requestPEM []byte) error {
	block, _ := pem.Decode(requestPEM) // the API server has validated it
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	certificate, err := c.ca.sign(request.Subject, request.PublicKey, request.DNSNames, request.IPAddresses)
	if err != nil {
		return err
	}
	approval := []byte(`{"status":{"conditions":[{"type":"Approved","status":"True","reason":"Lab"}]}}`)
	if err := c.call(http.MethodPatch, requestsPath+"/"+name+"/approval", approval, nil); err != nil {
		return err
	}
	status := fmt.Appendf(nil, `{"status":{"certificate":%q}}`, base64.StdEncoding.EncodeToString(certificate))
	return c.call(http.MethodPatch, requestsPath+"/"+name+"/status", status, nil)
}
