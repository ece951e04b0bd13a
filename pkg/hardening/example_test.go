package hardening_test

import (
	"fmt"
	"log"

	"github.com/nodeagent/nodeagent/pkg/hardening"
	"github.com/nodeagent/nodeagent/pkg/node"
)

func ExampleConfig_Files() {
	files, err := hardening.Config{KernelModules: []string{"ip_vs"}}.Files(node.Machine{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range files {
		fmt.Println(f.Path)
	}
	// Output:
	// /etc/modules-load.d/nodeagent.conf
	// /etc/sysctl.d/90-nodeagent.conf
}

func ExampleAudit_Files() {
	_, err := hardening.Audit{Enabled: true, Rules: []string{"-e 0"}}.Files(node.Machine{})
	fmt.Println(err)
	// Output:
	// rules[0]: -e 0 stops all auditing
	//   hint: set auditd.enabled to false instead
}
