package kubelet_test

import (
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/nodeagent/nodeagent/pkg/kubelet"
	"github.com/nodeagent/nodeagent/pkg/node"
)

func ExampleConfig_Files() {
	files, err := kubelet.Config{MaxPods: 50}.Files(node.Machine{CPUs: 8, MemoryBytes: 32 << 30, KubeletVersion: "1.34"})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range files {
		if strings.HasPrefix(f.Path, "/etc/kubernetes/kubelet.conf.d/") {
			var settings struct {
				MaxPods      int
				KubeReserved struct{ CPU, Memory string }
			}
			if err := json.Unmarshal(f.Content, &settings); err != nil {
				log.Fatal(err)
			}
			fmt.Printf("%+v\n", settings)
		}
	}
	// Output: {MaxPods:50 KubeReserved:{CPU:130m Memory:3020Mi}}
}
