package schema

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/config"
)

func validator(t *testing.T) func(text string) error {
	t.Helper()
	data, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(data, &s); err != nil {
		t.Fatal(err)
	}
	if got := s.Properties["kubelet"].Properties["maxPods"].Description; got == "" {
		t.Error("kubelet.maxPods has no description")
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var instance any
		if err := yaml.Unmarshal([]byte(text), &instance); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(instance)
	}
}

func TestExampleMatches(t *testing.T) {
	data, err := os.ReadFile("../../../examples/worker.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if err := validator(t)(string(data)); err != nil {
		t.Error(err)
	}
}

func TestSchemaAgreesWithDecoder(t *testing.T) {
	const head = "apiVersion: nodeagent/v1\nkind: NodeConfig\n"
	validate := validator(t)
	for text, valid := range map[string]bool{
		head:                        true,
		head + "x-mine: [1]":        true,
		head + "kubelet:":           true,
		head + "azure: {}":          true,
		head + "node: {role: null}": true,
		head + "node: {taints: []}": true,
		head + "node: {labels: {a: 1.10, b: true, c: null}}":                 true,
		head + "node: {taints: [a:NoSchedule, {key: a, effect: NoExecute}]}": true,
		head + "teleport: {joinToken: 123}":                                  true,
		head + "teleport: {joinToken: {file: /t}}":                           true,
		head + "kubelet: {config: {a: {b: [1]}}}":                            true,

		"kind: NodeConfig":                                              false,
		"apiVersion: v1\nkind: NodeConfig":                              false,
		head + "kubelt: {}":                                             false,
		head + "kubelet: {maxpods: 1}":                                  false,
		head + "kubelet: {maxPods: many}":                               false,
		head + "kubelet: {maxPods: 1.5}":                                false,
		head + "node: {role: boss}":                                     false,
		head + "node: {labels: [a=b]}":                                  false,
		head + "node: {labels: {a: [b]}}":                               false,
		head + "node: {taints: [{key: a}]}":                             false,
		head + "node: {taints: [null]}":                                 false,
		head + "auditd: {enabled: 1}":                                   false,
		head + "teleport: {joinToken: {path: /t}}":                      false,
		head + "teleport: {joinToken: {file: t}}":                       false,
		head + "teleport: {joinToken: [t]}":                             false,
		head + "containerd: {registries: {a.example: {mirrors: [{}]}}}": false,
	} {
		if err := validate(text); (err == nil) != valid {
			t.Errorf("schema: valid = %t, want %t: %v\n%s", err == nil, valid, err, text)
		}
		if errs := config.Load([]config.Source{{Name: "c", Data: []byte(text)}}).Problems.Errors(); (errs == nil) != valid {
			t.Errorf("decoder: valid = %t, want %t: %v\n%s", errs == nil, valid, errs, text)
		}
	}
}
