// Command gates prints the feature gates that the release with which it is built registers for a kubelet.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"

	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	logs "k8s.io/component-base/logs/api/v1"
	metrics "k8s.io/component-base/metrics/features"
	_ "k8s.io/controller-manager/pkg/features/register"
	_ "k8s.io/kubernetes/pkg/features"
)

type gate struct {
	Stage           string
	Default, Locked bool
	Needs           []featuregate.Feature
}

// dependent is a registry that knows dependencies, which older releases do not.
type dependent interface {
	Dependencies() map[featuregate.Feature][]featuregate.Feature
}

func main() {
	registry := feature.DefaultMutableFeatureGate
	if err := errors.Join(logs.AddFeatureGates(registry), metrics.AddFeatureGates(registry)); err != nil {
		log.Fatal(err)
	}
	var needs map[featuregate.Feature][]featuregate.Feature
	if d, ok := registry.(dependent); ok {
		needs = d.Dependencies()
	}
	gates := map[featuregate.Feature]gate{}
	for name, spec := range registry.GetAll() {
		gates[name] = gate{string(spec.PreRelease), spec.Default, spec.LockToDefault, needs[name]}
	}
	if err := json.NewEncoder(os.Stdout).Encode(gates); err != nil {
		log.Fatal(err)
	}
}
