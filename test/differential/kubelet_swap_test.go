//go:build differential

package differential_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// TestKubeletBesideSwap shows each kubelet a /proc/swaps that lists the swap file. The machine gets no swap.
func TestKubeletBesideSwap(t *testing.T) {
	for _, version := range kubelets {
		if testing.Short() && !slices.Contains(kubeletsInCI, version) {
			continue
		}
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, version)
			n.write("/swaps", 0o644, []byte("Filename\tType\tSize\tUsed\tPriority\n"+desired.SwapFile+"\tfile\t65532\t0\t-2\n"))
			n.write("/fstab", 0o644, append(must(os.ReadFile(n.dir+"/fstab")), "swaps /proc/swaps none bind\n"...))
			j := kubeletJudge(n, version)

			without := renderedFiles(j.validate(nil))
			if refusal := n.refusal(without); !strings.Contains(refusal, "swap") {
				t.Errorf("without memory.swap: %q", refusal)
			}
			// As the start hook has it while swap is yet to go.
			without[kubeletflags.EnvFile] = kubeletflags.WithExtraFlag(without[kubeletflags.EnvFile], kubeletflags.New("fail-swap-on", "false"))
			if refusal := n.refusal(without); refusal != "" {
				t.Errorf("with the flag: %s", refusal)
			}

			accepted := 0
			for _, kubelet := range []string{
				`{}`,
				`{"featureGates": {"NodeSwap": false}}`,
				`{"featureGates": {"AllBeta": false}}`,
				`{"config": {"failSwapOn": true}}`,
				`{"config": {"memorySwap": {}}}`,
				`{"config": {"memorySwap": {"swapBehavior": "LimitedSwap"}}}`,
				`{"config": {"memorySwap": {"swapBehavior": "NoSwap"}}}`,
				`{"config": {"memorySwap": {"swapBehavior": "UnlimitedSwap"}}}`,
			} {
				s := flatten(nil, must(json.Marshal(json.RawMessage(`{"memory": {"swap": {"size": "64Mi"}}, "kubelet": `+kubelet+`}`))))
				s = slices.DeleteFunc(s, func(one setting) bool { return len(one.path) == 1 })
				result := j.validate(s)
				ours, theirs := result.Problems.Errors(), j.refusal(s, result)
				if (len(ours) == 0) != (theirs == "") {
					t.Errorf("%s: validate says %v, and the kubelet %q", kubelet, ours, theirs)
				} else if theirs == "" {
					accepted++
				}
			}
			if t.Logf("both accept %d configs", accepted); accepted < 5 {
				t.Error("too few")
			}
		})
	}
}
