package main

import (
	"context"

	_ "github.com/containerd/containerd/v2/cmd/containerd/builtins"
	_ "github.com/containerd/containerd/v2/cmd/containerd/command"
	"github.com/containerd/containerd/v2/cmd/containerd/server/config"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/containerd/v2/pkg/oci"
	"github.com/containerd/containerd/v2/pkg/timeout"
	"github.com/containerd/plugin"
	"github.com/containerd/plugin/registry"
)

// plainDuration is how this release's TOML library reads a time.Duration.
const plainDuration = "int64"

var (
	daemonConfig config.Config
	timeouts     = timeout.All
)

func plugins() map[string]any {
	configs := map[string]any{}
	for _, r := range registry.Graph(func(*plugin.Registration) bool { return false }) {
		configs[r.URI()] = r.Config
	}
	return configs
}

func defaultSpec() (*oci.Spec, error) {
	return oci.GenerateSpec(namespaces.WithNamespace(context.Background(), "k8s.io"), nil, &containers.Container{})
}
