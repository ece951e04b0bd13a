package kubereserved_test

import (
	"fmt"

	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

func ExamplePolicy() {
	policy := kubereserved.Policy{Formula: kubereserved.GKE}
	cpu, _ := policy.CPU(4)
	memory, _ := policy.Memory(8<<30, 110)
	fmt.Printf("cpu=%dm memory=%dMi\n", cpu.Value, memory.Value>>20)
	for _, s := range memory.Steps {
		fmt.Printf("%d%% of %dGi..%dGi = %dMi\n", s.BasisPoints/100, s.From>>30, s.To>>30, s.Value>>20)
	}
	// Output:
	// cpu=80m memory=1843Mi
	// 25% of 0Gi..4Gi = 1024Mi
	// 20% of 4Gi..8Gi = 819Mi
}
