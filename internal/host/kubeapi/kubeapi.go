// Package kubeapi makes the few calls to the API server that a node makes about itself, as its kubelet.
package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/route"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	timeout = 10 * time.Second
	// maxAnswer is more than etcd lets an object have.
	maxAnswer = 4 << 20
)

// Client is one node's way to its API server.
type Client struct {
	node, endpoint string
	http           *http.Client
}

// AsKubelet reads the kubelet's present credentials, and goes through the proxy if the kubelet does. Close it after use.
func AsKubelet(root tree.Root) (*Client, error) {
	config := kubeadm.ReadKubeconfig(root, facts.KubeletKubeconfig)
	roots := x509.NewCertPool()
	if config.Endpoint == "" || !roots.AppendCertsFromPEM(config.CA) {
		return nil, errors.New("the node has not joined: there is no API server or no CA in " + facts.KubeletKubeconfig)
	}
	certificate, key, err := config.KeyPair(root)
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubelet's certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubelet's certificate: %w", err)
	}
	node, isNode := strings.CutPrefix(pair.Leaf.Subject.CommonName, "system:node:")
	if !isNode {
		return nil, fmt.Errorf("the certificate of %s is not a node's", facts.KubeletKubeconfig)
	}
	env, _ := root.ReadFile(paths.ProxyEnv) // only a node with a proxy has it
	proxyFor := route.Config(envfile.Parse(env)).ProxyFunc()
	return &Client{node: node, endpoint: config.Endpoint, http: &http.Client{Timeout: timeout, Transport: &http.Transport{
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}},
	}}}, nil
}

// Close drops the connection.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) call(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.endpoint+"/api/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "nodeagent") // it also names the manager of our fields
	request.Header.Set("Content-Type", contentType)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode >= http.StatusMultipleChoices {
		var status struct{ Message string }
		_ = json.Unmarshal(answer, &status) // a load balancer's answer has none
		return nil, fmt.Errorf("%s answers %s %s with: %s", c.endpoint, method, path, cmp.Or(status.Message, response.Status))
	}
	return answer, err
}
