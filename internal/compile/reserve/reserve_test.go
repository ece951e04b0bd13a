package reserve

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
)

func size(cpus int, kib int64) facts.Facts {
	return facts.Facts{Live: true, CPUs: cpus, MemoryBytes: kib << 10, Kubelet: facts.Program{Version: facts.DefaultKubelet}}
}

func explain(t *testing.T, cfg kubelet.Config, f facts.Facts, formula string) (text string, encoded []byte) {
	t.Helper()
	result, problems := Explain(config.NodeConfig{Kubelet: cfg}, f, formula)
	if errs := problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	var b strings.Builder
	if err := result.WriteText(&b); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		t.Fatal(err)
	}
	return b.String(), encoded
}

func TestOneFormula(t *testing.T) {
	// The provider's binary is missing, which is of no concern here.
	cfg := kubelet.Config{ACRCredentialProvider: kubelet.ACRProvider{Enabled: true}}
	text, encoded := explain(t, cfg, size(4, 16372856), "")
	const want = `Formula giantswarm for 4 CPUs, 16372856Ki of memory and 110 pods

CPU
  6% of core 1           60m
  1% of core 2           10m
  0.5% of cores 3 to 4   10m
  fixed amount           40m
  kubeReserved           120m

Memory
  20% of the first 3906.25Mi   781.25Mi
  15% of the next 3906.25Mi    585.94Mi
  8% of the next 7812.5Mi      625Mi
  6% of the next 364.12Mi      21.85Mi
  kubeReserved                 2014Mi

                  CPU     MEMORY
  capacity        4       16372856Ki
- kubeReserved    120m    2014Mi
- hard eviction           200Mi
= allocatable     3880m   14105720Ki
  of capacity     97.0%   86.2%
`
	if diff := cmp.Diff(want, text); diff != "" {
		t.Error(diff)
	}
	for _, part := range []string{
		`{"formula":"giantswarm",`, `"kubeReserved":{"cpu":"120m","memory":"2014Mi"}`, `"allocatable":{"cpu":"3880m","memory":"14105720Ki"`,
	} {
		if !strings.Contains(string(encoded), part) {
			t.Errorf("%s lacks %s", encoded, part)
		}
	}
}

func TestComparison(t *testing.T) {
	cfg := kubelet.Config{KubeReserved: kubelet.KubeReserved{Formula: "fixed", CPU: "350m", Memory: "300Mi"}}
	text, encoded := explain(t, cfg, size(1, 1<<20), All)
	const want = `Formulas for 1 CPU, 1Gi of memory and 110 pods

FORMULA      RESERVED CPU   RESERVED MEMORY   ALLOCATABLE CPU   ALLOCATABLE MEMORY
giantswarm   100m           204Mi             900m              620Mi (60.5%)
gke          60m            256Mi             940m              568Mi (55.5%)
eks          60m            1465Mi            -                 -
aks          60m            256Mi             940m              568Mi (55.5%)
fixed *      350m           300Mi             650m              524Mi (51.2%)

* the configured formula
eks: kubeReserved 1465Mi + hard eviction 200Mi leaves pods nothing of this machine's 1Gi of memory
`
	if diff := cmp.Diff(want, text); diff != "" {
		t.Error(diff)
	}
	var got struct{ Formulas []struct{ Formula string } }
	if err := json.Unmarshal(encoded, &got); err != nil || len(got.Formulas) != 5 {
		t.Errorf("got %s: %v", encoded, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		cfg           kubelet.Config
		facts         facts.Facts
		formula, want string
	}{
		{facts: size(2, 8<<20), formula: "gce", want: `did you mean "gke"?`},
		{facts: size(0, 8<<20), want: "--cpus"},
		{facts: size(2, 8<<20), formula: "fixed", want: "needs an amount of cpu"},
		{facts: size(2, 8<<20), formula: "custom", want: "needs brackets"},
		{facts: size(2, 1<<20), formula: "eks", want: "leaves pods nothing"},
		{cfg: kubelet.Config{MaxPods: -1}, facts: size(2, 8<<20), formula: All, want: "kubelet.maxPods"},
	} {
		if _, problems := Explain(config.NodeConfig{Kubelet: c.cfg}, c.facts, c.formula); !strings.Contains(fmt.Sprint(problems.Errors()), c.want) {
			t.Errorf("%q: got %v, want %q", c.formula, problems, c.want)
		}
	}
}
