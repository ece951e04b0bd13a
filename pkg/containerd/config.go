// Package containerd validates the containerd section, and renders config.toml, one hosts.toml for each
// registry, and the unit's drop-in. It does no I/O.
package containerd

import (
	"encoding/json"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Config is the containerd section.
type Config struct {
	SandboxImage           string              `json:"sandboxImage,omitempty" doc:"The pause image. Default: gsoci.azurecr.io/giantswarm/pause:3.9, or with the profile upstream the registry.k8s.io/pause of the kubelet's release."`
	Registries             map[string]Registry `json:"registries,omitempty" doc:"How to reach each registry, by the HOST or HOST:PORT in its images' names. The entry _default covers all others."`
	Runtimes               map[string]Runtime  `json:"runtimes,omitempty" doc:"Runtimes beside runc, by the handler that a RuntimeClass names."`
	DefaultRuntime         string              `json:"defaultRuntime,omitempty" doc:"The runtime of pods without a RuntimeClass. Default: runc."`
	MaxConcurrentDownloads int                 `json:"maxConcurrentDownloads,omitempty" nonzero:"true" doc:"How many layers of one image are downloaded at once. Default: 3."`
	DiscardUnpackedLayers  bool                `json:"discardUnpackedLayers,omitempty" doc:"Delete compressed layers once they are unpacked, to save disk space."`
	EnableSELinux          bool                `json:"enableSELinux,omitempty" doc:"Give containers SELinux labels."`

	CDI     *bool                      `json:"cdi,omitempty" doc:"Give containers the devices that the specs in /etc/cdi and /var/run/cdi describe. Default: off in containerd 1.7, on from 2.0."`
	Rlimits map[string]Rlimit          `json:"rlimits,omitempty" doc:"Every container's resource limits, by names such as nofile and memlock. Default: those of containerd's unit."`
	Config  map[string]json.RawMessage `json:"config,omitempty" secret:"passed" doc:"Any other settings of config.toml, checked against containerd's version."`
}

// Rlimit is one resource limit of a container's processes.
type Rlimit struct {
	Soft string `json:"soft" required:"true" doc:"The limit in force: a whole number, or unlimited."`
	Hard string `json:"hard" required:"true" doc:"How far a process may raise it: a whole number, or unlimited."`
}

// Registry says where one registry's images come from. Its credentials and TLS settings are for the registry
// itself; each mirror has its own.
type Registry struct {
	Mirrors           []Mirror           `json:"mirrors,omitzero" doc:"Up to 64 endpoints in the order tried; the registry itself may be one of them. Default: those of _default; [] means none."`
	Fallback          *bool              `json:"fallback,omitempty" doc:"Try the registry itself after the mirrors. Default: as in _default, or true."`
	Credentials       *Credentials       `json:"credentials,omitempty" doc:"Credentials for the registry itself, not for its mirrors."`
	CA                spec.Secret        `json:"ca,omitzero" doc:"PEM certificates trusted for the registry itself, beside the system's. Default: as in _default."`
	ClientCertificate *ClientCertificate `json:"clientCertificate,omitempty" doc:"The TLS certificate shown to the registry itself."`
	SkipVerify        bool               `json:"skipVerify,omitempty" doc:"Do not check the certificate of the registry itself."`
}

// Mirror is one endpoint that serves a registry's images.
type Mirror struct {
	Endpoint                 string             `json:"endpoint" required:"true" doc:"[SCHEME://]HOST[:PORT][/PATH]. The scheme defaults to https, and /v2 is added to a path that has no such element."`
	OverridePath             bool               `json:"overridePath,omitempty" doc:"Never add /v2 to the endpoint's path."`
	Credentials              *Credentials       `json:"credentials,omitempty" doc:"Credentials for the endpoint's host. A host has one set, wherever it appears."`
	AllowCredentialsOverHTTP bool               `json:"allowCredentialsOverHTTP,omitempty" doc:"Send credentials to an http endpoint, unencrypted."`
	CA                       spec.Secret        `json:"ca,omitzero" doc:"PEM certificates trusted for this endpoint, beside the system's."`
	ClientCertificate        *ClientCertificate `json:"clientCertificate,omitempty" doc:"The TLS certificate shown to this endpoint."`
	SkipVerify               bool               `json:"skipVerify,omitempty" doc:"Do not check this endpoint's certificate."`

	DialTimeout string                 `json:"dialTimeout,omitempty" doc:"How long to wait for a connection before the next endpoint is tried, such as 1s. It takes containerd 2.1. Default: 30s."`
	Headers     map[string]spec.Secret `json:"headers,omitempty" doc:"HTTP headers for each request to this endpoint. Their values count as secrets."`
}

// Credentials take one of three forms: Username with Password, Auth, or IdentityToken.
type Credentials struct {
	Username      string      `json:"username,omitempty" doc:"The user who has the password."`
	Password      spec.Secret `json:"password,omitzero" doc:"The user's password."`
	Auth          spec.Secret `json:"auth,omitzero" doc:"USER:PASSWORD in base64, as in Docker's config.json."`
	IdentityToken spec.Secret `json:"identityToken,omitzero" doc:"An OAuth refresh token for the registry's token service."`
}

// ClientCertificate identifies the node to an endpoint that asks for mutual TLS.
type ClientCertificate struct {
	Certificate spec.Secret `json:"certificate" required:"true" doc:"The certificate and any intermediates, in PEM."`
	Key         spec.Secret `json:"key" required:"true" doc:"The unencrypted private key, in PEM."`
}

// Runtime is a way to run containers.
type Runtime struct {
	Type                         string   `json:"type,omitempty" doc:"The shim, by name or by absolute path. Default: io.containerd.runc.v2."`
	Binary                       string   `json:"binary,omitempty" doc:"The program that the default shim runs instead of runc, such as /usr/bin/nvidia-container-runtime."`
	ConfigPath                   string   `json:"configPath,omitempty" doc:"The config file of another shim."`
	PodAnnotations               []string `json:"podAnnotations,omitempty" doc:"Patterns of the pod annotations that the runtime gets to see."`
	PrivilegedWithoutHostDevices bool     `json:"privilegedWithoutHostDevices,omitempty" doc:"Keep the host's devices out of privileged containers."`

	Options map[string]json.RawMessage `json:"options,omitempty" secret:"passed" doc:"The shim's own options, as in its options table in config.toml."`
}
