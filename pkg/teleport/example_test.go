package teleport_test

import (
	"fmt"
	"log"

	"github.com/nodeagent/nodeagent/pkg/node"
	"github.com/nodeagent/nodeagent/pkg/teleport"
)

func ExampleConfig_Files() {
	config := teleport.Config{ProxyServer: "teleport.example.com:443", JoinToken: node.NewSecret("a-token")}
	files, err := config.Files(node.Machine{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range files {
		fmt.Println(f.Mode, f.Path)
	}
	// Output:
	// -rw-r--r-- /etc/systemd/system/teleport-init.service
	// -rw-r--r-- /etc/systemd/system/teleport.service
	// -rw------- /etc/teleport-join-token
	// -rw------- /etc/teleport.yaml
}
