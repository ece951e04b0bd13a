// Package teleport configures the Teleport agent through which operators reach a node.
package teleport

import "github.com/nodeagent/nodeagent/internal/model/spec"

// Config is the teleport section. Teleport is on whenever ProxyServer is set.
type Config struct {
	ProxyServer   string            `json:"proxyServer,omitempty" switch:"true" doc:"Teleport's proxy as HOST:PORT. Setting it switches Teleport on."`
	JoinMethod    string            `json:"joinMethod,omitempty" enum:"token,azure" doc:"How the node proves itself: with a secret token, or with the VM's managed identity. Default: token."`
	JoinToken     spec.Secret       `json:"joinToken,omitzero" secret:"optional" doc:"The secret for the method token. Without it the node still joins Kubernetes, and Teleport is degraded."`
	TokenName     string            `json:"tokenName,omitempty" secret:"name" doc:"For the method azure, the name of the token resource that admits this VM. It is not a secret."`
	AzureClientID string            `json:"azureClientID,omitempty" doc:"For the method azure, the client ID of a user-assigned managed identity."`
	CAPin         []string          `json:"caPin,omitempty" doc:"Pins of the Teleport cluster's certificate authority, each as sha256:HEX. Teleport ignores them in a join through a proxy, so they get a warning."`
	Labels        map[string]string `json:"labels,omitempty" doc:"Static labels. They win over the built-in ones and over those from Azure."`
}
