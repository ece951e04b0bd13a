package status

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/route"
	"github.com/nodeagent/nodeagent/internal/host/probe"
)

const (
	clusterInfoPath    = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
	clusterInfoTimeout = 5 * time.Second
	maxClusterInfo     = 2 << 20
)

// checkToken learns from the public cluster-info whether the cluster knows the token, without sending it. It
// returns the cluster's CA once the token and the pins vouch for it.
func checkToken(ctx context.Context, endpoint string, c kubeadm.Config, env []envfile.Var) (result probe.Result, ca []byte) {
	ctx, cancel := context.WithTimeout(ctx, clusterInfoTimeout)
	defer cancel()
	silent := probe.Result{Kind: probe.Timeout, Detail: endpoint + " did not answer when asked for cluster-info"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+endpoint+clusterInfoPath, http.NoBody)
	if err != nil {
		return silent, nil
	}
	response, err := (&http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return route.Config(env).ProxyFunc()(r.URL) },
		// As for kubeadm, trust comes from the signature in the answer.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}).RoundTrip(request)
	if err != nil {
		return silent, nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return probe.Result{Kind: probe.HTTP, Detail: endpoint + " does not hand out cluster-info: " + http.StatusText(response.StatusCode)}, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxClusterInfo))
	if err != nil {
		return silent, nil
	}
	return judgeClusterInfo(body, c)
}

func judgeClusterInfo(body []byte, c kubeadm.Config) (result probe.Result, ca []byte) {
	var info struct {
		Data map[string]string `json:"data"`
	}
	if json.Unmarshal(body, &info) != nil || info.Data["kubeconfig"] == "" {
		return probe.Result{Kind: probe.HTTP, Detail: "cluster-info holds no kubeconfig"}, nil
	}
	kubeconfig, signature := info.Data["kubeconfig"], info.Data["jws-kubeconfig-"+c.TokenID]
	switch ca = kubeadm.ParseKubeconfig([]byte(kubeconfig)).CA; {
	case signature == "":
		return probe.Result{Kind: probe.Unauthorized, Detail: "cluster-info has no signature for the token " + c.TokenID + ", which has expired or never existed"}, nil
	case !signs(signature, kubeconfig, c.TokenSecret.Reveal()):
		return probe.Result{Kind: probe.Unauthorized, Detail: "the cluster's token " + c.TokenID + " has another secret than the one in " + c.Path}, nil
	case !c.Trusts(ca):
		return probe.Result{Kind: probe.TLS, Detail: "the cluster's CA matches none of the caCertHashes in " + c.Path}, nil
	}
	return probe.Result{Kind: probe.OK, Detail: "cluster-info is signed with this token"}, ca
}

// signs checks a JSON web signature with HS256 whose content is detached.
func signs(signature, content, key string) bool {
	header, sum, _ := strings.Cut(signature, "..")
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(content))))
	return sum == base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
