//go:build conformance

// Package kubelet_test holds what nodeagent renders and accepts against Kubernetes' own types.
package kubelet_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kubeletv1 "k8s.io/kubelet/config/v1"
	"k8s.io/kubelet/config/v1beta1"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/kubelet"
)

const everything = `{
	"maxPods": 250,
	"kubeReserved": {"formula": "gke", "ephemeralStorage": "1Gi", "pid": "1k"},
	"systemReserved": {"cpu": "250m", "memory": "384Mi"},
	"eviction": {"hard": {"memory.available": "300Mi"}, "softGracePeriod": {"memory.available": "45s"}, "maxPodGracePeriod": 30},
	"imageMinimumGCAge": "5m", "imageMaximumGCAge": "168h",
	"shutdownGracePeriod": "2m",
	"featureGates": {"NodeLogQuery": true},
	"acrCredentialProvider": {"enabled": true, "registryMirrors": {"mcr.example": "a.azurecr.io"}},
	"config": {"providerID": "a\"b\\c\n$d %e <f> \u2028", "logging": {"verbosity": 2}, "authentication": {"webhook": {"cacheTTL": "1m"}}}
}`

func render(t *testing.T, config string, minor int) map[string][]byte {
	t.Helper()
	var c kubelet.Config
	if err := json.Unmarshal([]byte(config), &c); err != nil {
		t.Fatal(err)
	}
	f := facts.Facts{Offline: true, CPUs: 4, MemoryBytes: 8 << 30, Kubelet: facts.Program{Version: facts.Version{Major: 1, Minor: minor}}}
	var state desired.State
	report := diag.NewReport()
	c.Render(feature.Input{Facts: f}, &state, report)
	if problems := report.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	files := map[string][]byte{}
	for _, file := range state.Files {
		files[file.Path] = file.Content
	}
	return files
}

func strictDecoder(t *testing.T) runtime.Decoder {
	t.Helper()
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(v1beta1.AddToScheme, kubeletv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	return serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
}

func decode[T runtime.Object](t *testing.T, content []byte) T {
	t.Helper()
	object, err := runtime.Decode(strictDecoder(t), content)
	typed, ok := object.(T)
	if err != nil || !ok {
		t.Fatalf("got a %T: %v\n%s", object, err, content)
	}
	return typed
}

func TestRenderedFilesDecodeStrictly(t *testing.T) {
	for minor := kubeletapi.Oldest; minor <= kubeletapi.Newest; minor++ {
		t.Run(fmt.Sprintf("1.%d", minor), func(t *testing.T) {
			c := decode[*v1beta1.KubeletConfiguration](t, render(t, `{}`, minor)[kubeletflags.ConfigFile])
			if c.ShutdownGracePeriod.Duration != 5*time.Minute || *c.SerializeImagePulls || *c.Authentication.Anonymous.Enabled {
				t.Errorf("the defaults read back as %+v", c)
			}

			files := render(t, everything, minor)
			c = decode[*v1beta1.KubeletConfiguration](t, files[kubeletflags.ConfigFile])
			if c.MaxPods != 250 || c.KubeReserved["memory"] != "1843Mi" || c.KubeReserved["ephemeral-storage"] != "1Gi" ||
				c.ImageMaximumGCAge.Hours() != 168 || c.ProviderID != "a\"b\\c\n$d %e <f> \u2028" {
				t.Errorf("the config reads back as %+v", c)
			}

			// The type is one release's. The table knows which of its fields this one has.
			var fields kubeletapi.Object
			if err := json.Unmarshal(files[kubeletflags.ConfigFile], &fields); err != nil {
				t.Fatal(err)
			}
			report := diag.NewReport()
			for name, value := range fields {
				kubeletapi.Release{Minor: minor}.Check(name, value, report)
			}
			if problems := report.Problems(); len(problems) > 0 {
				t.Error(problems)
			}

			flags := kubeletflags.FromEnv(files[kubeletflags.EnvFile], kubeletflags.ExtraArgs)
			name, _ := kubeletflags.Lookup(flags, "image-credential-provider-config")
			p := decode[*kubeletv1.CredentialProviderConfig](t, files[name]).Providers[0]
			if p.Name != "acr-credential-provider" || p.DefaultCacheDuration.Minutes() != 10 || len(p.MatchImages) != 9 {
				t.Errorf("the provider reads back as %+v", p)
			}
		})
	}
}

// members returns the JSON paths of a struct's fields, through nested structs.
func members(typ reflect.Type, parent []string) (paths [][]string) {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct || reflect.PointerTo(typ).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	for f := range typ.Fields() {
		path := parent
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			path = slices.Concat(parent, []string{name})
			paths = append(paths, path)
		}
		paths = append(paths, members(f.Type, path)...)
	}
	return paths
}

// Every field must take some value, and whatever the table lets through must decode.
func TestFieldTableAgreesWithTheType(t *testing.T) {
	values := []string{
		`true`, `2`, `0.5`, `65536`, `-1`, `4294967296`, `"x"`, `"5s"`, `"100ms"`, `"1Gi"`, `"10.0.0.1"`, `"/a"`, `"0"`, `"none"`, `"None"`,
		`"Webhook"`, `"Get"`, `"text"`, `"pod"`, `"NoSwap"`, `"NeverVerify"`, `"VersionTLS13"`, `"1.34"`, `""`,
		`[]`, `["x"]`, `[1]`, `[{}]`, `[{"x": 1}]`, `{}`, `{"x": "y"}`, `{"x": true}`, `{"x": ["y"]}`,
	}
	const linked = 35 // the release of k8s.io/kubelet in go.mod
	decoder := strictDecoder(t)
	paths := members(reflect.TypeFor[v1beta1.KubeletConfiguration](), nil)
	if len(paths) < 140 {
		t.Fatalf("found only %d fields", len(paths))
	}
	for _, path := range paths {
		if path[0] == "apiVersion" || path[0] == "kind" {
			continue
		}
		accepted := false
		for _, value := range values {
			for i := len(path) - 1; i > 0; i-- {
				value = fmt.Sprintf("{%q: %s}", path[i], value)
			}
			report := diag.NewReport()
			kubeletapi.Release{Minor: linked}.Check(path[0], json.RawMessage(value), report)
			if len(report.Problems()) > 0 {
				continue
			}
			accepted = true
			document := fmt.Sprintf(`{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", %q: %s}`, path[0], value)
			if _, err := runtime.Decode(decoder, []byte(document)); err != nil {
				t.Errorf("the table accepts %s: %s, and Kubernetes says: %v", path[0], value, err)
			}
		}
		if !accepted {
			t.Errorf("the table accepts no value for %s", strings.Join(path, "."))
		}
	}
}

func TestReservedLabelsAgreeWithTheKubelet(t *testing.T) {
	keys := kubeletapis.KubeletLabels()
	for _, prefix := range []string{"", "beta.", "node.", "a.node.", "anode.", "kubelet.", "topology.", "failure-domain.beta.", "node-role."} {
		for _, name := range []string{"os", "arch", "hostname", "zone", "region", "instance-type", "other"} {
			keys = append(keys, prefix+"kubernetes.io/"+name, prefix+"k8s.io/"+name)
		}
	}
	for _, key := range keys {
		if ours, theirs := label.KubeletMaySet(key), kubeletapis.IsKubeletLabel(key); ours != theirs {
			t.Errorf("%s: we say %v, and the kubelet %v", key, ours, theirs)
		}
	}
}
