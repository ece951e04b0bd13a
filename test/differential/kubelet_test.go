//go:build differential

package differential_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

var (
	kubelets = []string{"1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"}
	// kubeletsInCI are those that .ci/install provides without --all-kubelets.
	kubeletsInCI = []string{"1.29.4", "1.30.3", "1.34.3"}
)

// kubeletJudge tells validate the size of this machine, since that is what the kubelet sees.
func kubeletJudge(n node, version string) judge {
	j := judge{cases: 2000, classes: kubeletClasses}
	j.facts = gather.Offline(gather.Stated{CPUs: must(cpu.Counts(true)), MemoryBytes: int64(must(mem.VirtualMemory()).Total)})
	j.facts.Kubelet = facts.Program{Version: must(facts.ParseVersion(version))}
	j.generator = kubeletGenerator(kubeletapi.For(j.facts.Kubelet.Version))
	defaults := renderedFiles(j.validate(nil))
	j.refusal = func(s sample, result *pipeline.Result) string {
		files := maps.Clone(defaults) // a config that cannot be parsed renders nothing
		maps.Copy(files, renderedFiles(result))
		if len(result.Problems.Errors()) > 0 {
			files[kubeletflags.ConfigFile] = asKubeletFields(s).over(files[kubeletflags.ConfigFile])
		}
		return n.refusal(files)
	}
	return j
}

func renderedFiles(result *pipeline.Result) map[string][]byte {
	files := map[string][]byte{}
	for _, f := range result.Node.Files {
		files[f.Path] = f.Content
	}
	return files
}

// asKubeletFields returns what the drop-in would hold if nodeagent checked nothing. Labels, taints and the
// credential provider are rendered in spite of errors.
func asKubeletFields(s sample) (fields sample) {
	for _, one := range s {
		if one.path[0] != "kubelet" {
			continue
		}
		path, value := slices.Clone(one.path[1:]), one.value
		switch path[0] {
		case "acrCredentialProvider":
			continue
		case "config":
			path = path[1:]
		case "kubeReserved", "systemReserved":
			if path[1] == "formula" || path[1] == "brackets" {
				continue
			}
			path[1] = strings.Replace(path[1], "ephemeralStorage", "ephemeral-storage", 1)
			value = asText(value)
		case "eviction":
			path = path[1:]
			path[0] = "eviction" + strings.ToUpper(path[0][:1]) + path[0][1:]
			if len(path) > 1 {
				value = asText(value)
			}
		}
		fields = append(fields, setting{path, value})
	}
	return fields
}

// asText quotes a number, which nodeagent takes for text where the kubelet wants text.
func asText(value json.RawMessage) json.RawMessage {
	if json.Unmarshal(value, new(float64)) == nil {
		return must(json.Marshal(string(value)))
	}
	return value
}

func eachKubelet(t *testing.T, run func(judge, *testing.T)) {
	for _, version := range kubelets {
		if testing.Short() && !slices.Contains(kubeletsInCI, version) {
			continue
		}
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			run(kubeletJudge(newNode(t, version), version), t)
		})
	}
}

func TestKubelet(t *testing.T) { eachKubelet(t, judge.compare) }

func TestEveryAcceptedValue(t *testing.T) { eachKubelet(t, judge.sweep) }
