package main

import (
	"context"

	_ "github.com/containerd/containerd/cmd/containerd/builtins"
	_ "github.com/containerd/containerd/cmd/containerd/command"
	"github.com/containerd/containerd/containers"
	"github.com/containerd/containerd/namespaces"
	"github.com/containerd/containerd/oci"
	"github.com/containerd/containerd/pkg/timeout"
	"github.com/containerd/containerd/plugin"
	"github.com/containerd/containerd/services/server/config"
)

// plainDuration is how this release's TOML library reads a time.Duration.
const plainDuration = "duration"

var (
	daemonConfig config.Config
	timeouts     = timeout.All
)

func plugins() map[string]any {
	configs := map[string]any{}
	for _, r := range plugin.Graph(func(*plugin.Registration) bool { return false }) {
		configs[r.URI()] = r.Config
	}
	return configs
}

func defaultSpec() (*oci.Spec, error) {
	return oci.GenerateSpec(namespaces.WithNamespace(context.Background(), "k8s.io"), nil, &containers.Container{})
}
