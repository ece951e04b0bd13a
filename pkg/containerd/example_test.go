package containerd_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/nodeagent/nodeagent/pkg/containerd"
	"github.com/nodeagent/nodeagent/pkg/node"
)

func ExampleConfig_Files() {
	config := containerd.Config{Registries: map[string]containerd.Registry{
		"docker.io": {Mirrors: []containerd.Mirror{{
			Endpoint:    "https://mirror.example.com",
			Credentials: &containerd.Credentials{Username: "shop", Password: node.NewSecret("a-password")},
		}}},
	}}
	files, err := config.Files(node.Machine{ContainerdVersion: "2.2"})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range files {
		fmt.Println(f.Mode, f.Path, bytes.Contains(f.Content, []byte("a-password")))
	}
	// Output:
	// -rw-r--r-- /etc/containerd/certs.d/docker.io/hosts.toml false
	// -rw------- /etc/containerd/config.toml true
	// -rw-r--r-- /etc/systemd/system/containerd.service.d/50-nodeagent.conf false
}
