// Package proxy sends containerd, the kubelet, kubeadm and Teleport through an HTTP proxy.
package proxy

import "github.com/nodeagent/nodeagent/internal/model/spec"

// Config is the proxy section. The URLs are secrets because they may hold a password.
type Config struct {
	HTTP    spec.Secret `json:"http,omitzero" doc:"The proxy for plain HTTP, as http://[USER:PASSWORD@]HOST:PORT."`
	HTTPS   spec.Secret `json:"https,omitzero" switch:"true" doc:"The proxy for HTTPS, which is what registries, the API server and Teleport use."`
	NoProxy []string    `json:"noProxy,omitempty" doc:"Further hosts, domains, addresses and CIDRs that bypass the proxy, one for each entry."`
}
