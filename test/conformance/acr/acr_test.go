//go:build conformance

// Package acr_test calls the real acr-credential-provider as the kubelet would, by the config that nodeagent renders.
// Its identity is a made-up service principal, for which it asks no server. A managed identity would make it call
// Azure's metadata address, so none is ever tried.
package acr_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kubelet/config/v1"
	providerv1 "k8s.io/kubelet/pkg/apis/credentialprovider/v1"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
	"github.com/nodeagent/nodeagent/test/conformance/capitest"
	"github.com/nodeagent/nodeagent/test/conformance/netnstest"
)

func TestMain(m *testing.M) { os.Exit(netnstest.Run(m)) }

const azureJSON = `{"cloud": "AzurePublicCloud", "tenantId": "tenant", "aadClientId": "client", "aadClientSecret": "made-up", "useManagedIdentityExtension": false}`

var servicePrincipal = providerv1.AuthConfig{Username: "client", Password: "made-up"}

// node is what a kubelet knows of its provider.
type node struct {
	binDir string
	configv1.CredentialProvider
}

func newNode(t *testing.T, mirrors map[string]string) node {
	acr := kubelet.ACRProvider{
		Enabled: true, RegistryMirrors: mirrors,
		BinDir:      filepath.Dir(capitest.Installed(t, "tools/bin/acr-credential-provider")),
		CloudConfig: filepath.Join(t.TempDir(), "azure.json"),
	}
	if err := os.WriteFile(acr.CloudConfig, []byte(azureJSON), 0o600); err != nil {
		t.Fatal(err)
	}
	rendered := featuretest.Render(func(in feature.Input, out *desired.State, r diag.Report) {
		kubelet.Config{ACRCredentialProvider: acr}.Render(in, out, r)
	}, feature.Input{Facts: facts.Facts{Offline: true, Kubelet: facts.Program{Version: facts.DefaultKubelet}}})
	rendered.Expect(t)

	flags := kubeletflags.FromEnv(rendered.File(kubeletflags.EnvFile).Content, kubeletflags.ExtraArgs)
	binDir, _ := kubeletflags.Lookup(flags, "image-credential-provider-bin-dir")
	file, _ := kubeletflags.Lookup(flags, "image-credential-provider-config")
	var config configv1.CredentialProviderConfig
	if err := json.Unmarshal(rendered.File(file).Content, &config); err != nil {
		t.Fatal(err)
	}
	return node{binDir, config.Providers[0]}
}

// matches stands in for URLsMatch in Kubernetes' pkg/credentialprovider/keyring.go, for patterns without a path.
func matches(pattern, image string) bool {
	host, _, _ := strings.Cut(image, "/")
	return slices.EqualFunc(strings.Split(pattern, "."), strings.Split(host, "."), func(glob, part string) bool {
		matched, _ := path.Match(glob, part)
		return matched
	})
}

// ask returns the provider's credentials by pattern, or none if the kubelet would not call it for the image.
func (n node) ask(t *testing.T, image string) map[string]providerv1.AuthConfig {
	t.Helper()
	if !slices.ContainsFunc(n.MatchImages, func(pattern string) bool { return matches(pattern, image) }) {
		return nil
	}
	request, _ := json.Marshal(providerv1.CredentialProviderRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: n.APIVersion, Kind: "CredentialProviderRequest"}, Image: image,
	})
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), filepath.Join(n.binDir, n.Name), n.Args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{}, bytes.NewReader(request), &stderr
	out, err := cmd.Output()
	var response providerv1.CredentialProviderResponse
	if err != nil || stderr.Len() > 0 || json.Unmarshal(out, &response) != nil || response.APIVersion != n.APIVersion {
		t.Fatalf("%s for %s: %v\n%s%s", cmd, image, err, out, &stderr)
	}
	return response.Auth
}

func (n node) logsIn(t *testing.T, image string) bool {
	t.Helper()
	for pattern, login := range n.ask(t, image) {
		if matches(pattern, image) && login == servicePrincipal {
			return true
		}
	}
	return false
}

func TestEachKindOfACRGetsCredentials(t *testing.T) {
	n := newNode(t, nil)
	for _, domain := range []string{"azurecr.io", "azurecr.cn", "azurecr.de", "azurecr.us"} {
		for _, name := range []string{"shop", "shop-abc123", "shop.westeurope.geo"} {
			if image := name + "." + domain + "/team/app"; !n.logsIn(t, image) {
				t.Errorf("%s gets no credentials", image)
			}
		}
	}
	for _, image := range []string{"docker.io/library/app", "shop.azurecr.io.example/app"} {
		if auth := n.ask(t, image); len(auth) > 0 {
			t.Errorf("%s gets %v", image, auth)
		}
	}
}

func TestTheProviderReadsEachMirror(t *testing.T) {
	n := newNode(t, map[string]string{"a.example": "a.north.geo.azurecr.io", "b.example": "b.south.geo.azurecr.io", "c.example": "no-acr.example"})
	// Only for a regional host does the answer to a service principal name the target.
	for source, target := range map[string]string{"a.example": "a.north.geo.azurecr.io", "b.example": "b.south.geo.azurecr.io"} {
		if auth := n.ask(t, source+"/app"); auth[target] != servicePrincipal {
			t.Errorf("%s gets %v, with nothing for %s", source, auth, target)
		}
		if n.logsIn(t, source+"/app") {
			t.Errorf("a service principal now serves the mirrored %s; correct docs/kubelet.md", source)
		}
	}
	if auth := n.ask(t, "c.example/app"); len(auth) > 0 {
		t.Errorf("a mirror that is no ACR gets %v, though nodeagent warns that it gets nothing", auth)
	}
}
