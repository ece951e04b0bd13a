package status

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/host/probe"
)

// checkToken learns from the public cluster-info whether the cluster knows the token, without sending it. It
// returns the cluster's CA once the token and the pins vouch for it.
func checkToken(ctx context.Context, via probe.Network, endpoint string, c kubeadm.Config) (result probe.Result, ca []byte) {
	body, result := via.ClusterInfo(ctx, endpoint)
	if result.Kind != probe.OK {
		return result, nil
	}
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
