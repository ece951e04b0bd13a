package kubeadm

import (
	"slices"
	"testing"
)

const initConfig = `kind: ClusterConfiguration
controlPlaneEndpoint: api.invalid:6443
---
kind: InitConfiguration
bootstrapTokens: [{token: abcdef.0123456789abcdef}]
`

func TestInitConfig(t *testing.T) {
	c := parseConfig([]byte(initConfig))
	if !c.Init || c.Endpoint != "api.invalid:6443" || c.TokenID != "" || !slices.Contains(c.secrets, "0123456789abcdef") {
		t.Errorf("got %+v", c)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(initConfig))
	f.Add([]byte("discovery: {bootstrapToken: {token: a.b}}\nusers: [{user: {token: x}}]\nclusters: [{cluster: {server: 'https://h'}}]"))
	f.Fuzz(func(t *testing.T, content []byte) {
		ParseKubeconfig(content)
		if c := parseConfig(content); c.TokenID != "" && !slices.Contains(c.secrets, c.TokenSecret.Reveal()) {
			t.Error("the token is not among the secrets")
		}
	})
}
