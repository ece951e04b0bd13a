//go:build differential

package differential_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/test/lab"
)

// partners are the fields that a choice needs beside it.
var partners = map[string]string{
	"enforceNodeAllocatable.*":      `{"kubeReservedCgroup": "/kube.slice", "systemReservedCgroup": "/system.slice"}`,
	"serverCertificateKeyAlgorithm": `{"tlsMinVersion": "VersionTLS13"}`,
}

// gatedSettings are the values of kubelet.config that need a feature gate in some release.
var gatedSettings = []string{
	`{}`,
	`{"cpuCFSQuotaPeriod": "50ms"}`,
	`{"crashLoopBackOff": {"maxContainerRestartPeriod": "30s"}}`,
	`{"defaultPodSysctls": {"net.ipv4.ip_forward": "1"}}`,
	`{"enableSystemLogQuery": true}`,
	`{"imagePullCredentialsVerificationPolicy": "AlwaysVerify"}`,
	`{"logging": {"format": "json"}}`,
	`{"memoryReservationPolicy": "TieredReservation"}`,
	`{"memoryReservationPolicy": "Hard"}`,
	`{"memorySwap": {"swapBehavior": "LimitedSwap"}}`,
	`{"memoryThrottlingFactor": 0.8}`,
	`{"serverTLSBootstrap": true}`,
	`{"shutdownGracePeriodByPodPriority": [{"priority": 0, "shutdownGracePeriodSeconds": 10}]}`,
	`{"tracing": {"samplingRatePerMillion": 1}}`,
}

// TestTables checks what make kubelet-tables cannot generate, on every kubelet that it has found or built.
func TestTables(t *testing.T) {
	if testing.Short() {
		t.Skip("this is a step of make kubelet-tables")
	}
	packaged := must(filepath.Glob(filepath.Join(lab.CacheDir(), "kubernetes-*/bin/kubelet")))
	built := must(filepath.Glob(filepath.Join(lab.CacheDir(), "kubelet-tables/*/kubelet")))
	for _, path := range append(packaged, built...) {
		version := regexp.MustCompile(`1\.\d+\.\d+`).FindString(strings.TrimPrefix(path, lab.CacheDir()))
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, path)
			c := tableCheck{t, kubeletJudge(node{s, serveCRI(t, s.dir+"/run/containerd/containerd.sock")}, version)}
			c.choices()
			c.policyOptions()
			for _, fields := range gatedSettings {
				if s, accepted := c.agree(kubeletConfig(fields)); accepted {
					c.agree(c.withGatesOff(s))
				}
			}
		})
	}
}

type tableCheck struct {
	t *testing.T
	judge
}

func kubeletConfig(fields string) sample {
	return flatten([]string{"kubelet", "config"}, json.RawMessage(fields))
}

func withGate(s sample, name string, on bool) sample {
	return append(slices.Clone(s), setting{[]string{"kubelet", "featureGates", name}, must(json.Marshal(on))})
}

var gateHint = regexp.MustCompile(`^set kubelet\.featureGates\.(\w+) to true|^remove it, or switch (\w+).* on`)

// agree demands one verdict from validate and the kubelet. While validate asks for a gate, it tries again with it.
func (c tableCheck) agree(s sample) (last sample, accepted bool) {
	result := c.validate(s)
	ours := result.Problems.Errors()
	if slices.ContainsFunc(ours, func(p diag.Problem) bool { return strings.Contains(p.Message, "has no field") }) {
		return s, false // the kubelet would ignore it
	}
	if theirs := c.refusal(s, result); (theirs == "") != (len(ours) == 0) {
		c.t.Errorf("%s\nvalidate: %v\nthe kubelet: %q", s, ours, theirs)
	}
	if len(ours) > 0 {
		if m := gateHint.FindStringSubmatch(ours[0].Hint); m != nil {
			return c.agree(withGate(s, m[1]+m[2], true))
		}
	}
	return s, len(ours) == 0
}

// choices tries the values of all releases, and any other that the kubelet names when it refuses a wrong one.
func (c tableCheck) choices() {
	for field, values := range kubeletapi.Choices() {
		with := func(value string) sample {
			path, isList := strings.CutSuffix(field, ".*")
			text := fmt.Sprintf("%q", value)
			if isList {
				text = "[" + text + "]"
			}
			s := sample{{strings.Split("kubelet.config."+path, "."), json.RawMessage(text)}}
			if partner, ok := partners[field]; ok {
				s = append(s, kubeletConfig(partner)...)
			}
			return s
		}
		// A wrong value is judged with the field's gate on, since a kubelet may refuse the whole field otherwise.
		var gates sample
		for _, value := range values {
			if s, accepted := c.agree(with(value)); accepted && gates == nil {
				gates = s[len(with(value)):]
			}
		}
		if gates == nil {
			continue
		}
		wrong, _ := c.agree(append(with("wrong"), gates...))
		for _, m := range regexp.MustCompile(`"([\w-]+)\\?"`).FindAllStringSubmatch(c.refusal(wrong, c.validate(wrong)), -1) {
			if m[1] != "wrong" && !slices.Contains(values, m[1]) {
				c.agree(append(with(m[1]), gates...))
			}
		}
	}
}

// policyOptions also switches off the gate of the beta options, which tells those from the stable ones.
func (c tableCheck) policyOptions() {
	values := map[string]string{"max-allowable-numa-nodes": "16", "numa-allocation-strategy": "none", "numa-score-weights": "cpu=1"}
	options := kubeletapi.PolicyOptions()
	for _, field := range slices.Sorted(maps.Keys(options)) {
		for _, name := range options[field] {
			value, ok := values[name]
			if !ok {
				value = "false"
			}
			s := kubeletConfig(fmt.Sprintf(`{"cpuManagerPolicy": "static", "topologyManagerPolicy": "best-effort", %q: {%q: %q}}`, field, name, value))
			c.agree(withGate(withGate(s, "CPUManagerPolicyBetaOptions", false), "TopologyManagerPolicyBetaOptions", false))
		}
	}
}

// withGatesOff switches off every gate to which validate has no objection.
func (c tableCheck) withGatesOff(s sample) sample {
	release := kubeletapi.For(c.facts.Kubelet.Version)
	problems := len(c.validate(s).Problems)
	for _, name := range release.Gates() {
		if !release.GateOn(name, nil) || release.GateLocked(name) {
			continue
		}
		if off := withGate(s, name, false); len(c.validate(off).Problems) == problems {
			s = off
		}
	}
	return s
}
