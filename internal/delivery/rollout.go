package delivery

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/systemd"
)

// What a rollout's pod and its command agree on.
const (
	RolloutConfig      = "config.yaml"
	PodVariable        = "NODEAGENT_POD"
	GenerationVariable = "NODEAGENT_POD_GENERATION"
)

// rolloutSkeleton is not for text/template, which keeps the linker from dropping unused methods, 1 MB of the download.
//
//go:embed rollout.yaml.in
var rolloutSkeleton string

// Rollout is a DaemonSet that brings running nodes to a config. Its pods need no API token and no image of ours.
type Rollout struct {
	Name, Namespace, Image, MaxUnavailable string
	Selector                               map[string]string
	Secrets                                Secrets
	// KubeletStated is false where the kubelet's version is only assumed.
	KubeletStated bool
}

// Render returns the manifests, and warnings that never hold a secret.
func (r Rollout) Render(loaded *config.Loaded, compiled *pipeline.Result) ([]byte, diag.Problems, error) {
	in := InputOf(loaded, loaded.YAML(), compiled)
	imageAssumed := r.Image == "" && !r.KubeletStated && loaded.Config.Profile.IsUpstream() && loaded.Config.Containerd.SandboxImage == ""
	if err := r.complete(in, compiled); err != nil {
		return nil, nil, err
	}
	sources, err := r.Secrets.sources(in)
	if _, whole := sources[paths.Config]; err != nil || whole {
		return nil, nil, cmp.Or(err, refuse(fault.Usage, "write its secrets as {file: PATH}", "a rollout cannot take the config itself from a Secret"))
	}
	sum := sha256.Sum256(in.Config) // unlike the config's hash, it follows an inline secret
	configMap := quoted(fmt.Sprintf("%s-%x", r.Name, sum[:5]))
	data := "binaryData:\n  config.yaml: " + base64.StdEncoding.EncodeToString(in.Config)
	if isPlain(in.Config) {
		data = "data:\n  config.yaml: |\n    " + indented(4, strings.Split(strings.TrimSuffix(string(in.Config), "\n"), "\n"))
	}
	var command, selector, names []string
	addArguments := func(args ...string) {
		for _, arg := range args {
			command = append(command, "- "+quoted(arg))
		}
	}
	addArguments("/nodeagent", "hook", "rollout", "--host=/host", "--from=/revision")
	volume := []string{"- configMap: {name: " + configMap + "}"}
	for i, file := range slices.Sorted(maps.Keys(sources)) {
		secret := sources[file]
		names = append(names, secret.Name)
		volume = append(volume, fmt.Sprintf(`- secret: {name: %s, items: [{key: %s, path: "%d"}]}`, quoted(secret.Name), quoted(secret.Key), i))
		addArguments("--secret-file=" + strings.ReplaceAll(file, "$", "$$")) // the kubelet expands $(NAME)
	}
	annotations := []string{"nodeagent.io/config-hash: " + quoted(loaded.Hash())}
	if revision := strings.Join(sortedSet(names), ","); revision != "" {
		annotations = append(annotations, "nodeagent.io/secrets-revision: "+quoted(revision))
		addArguments("--secrets-revision=" + revision)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Selector)) {
		selector = append(selector, quoted(key)+": "+quoted(r.Selector[key]))
	}
	manifests := strings.NewReplacer(
		"@NAME@", quoted(r.Name), "@NAMESPACE@", quoted(r.Namespace), "@CONFIGMAP@", configMap, "@DATA@", data,
		"@MAXUNAVAILABLE@", r.MaxUnavailable, "@IMAGE@", quoted(r.Image), "@BINARY@", systemd.Binary,
		"@ANNOTATIONS@", indented(8, annotations), "@SELECTOR@", indented(8, selector), "@SOURCES@", indented(14, volume),
		"@COMMAND@", indented(12, command), "@PROBE@", indented(16, append(command, `- "--check"`)),
	).Replace(rolloutSkeleton)
	return []byte(manifests), rolloutWarnings(in, sources, imageAssumed), nil
}

// quoted returns a YAML string.
func quoted(text string) string {
	encoded, _ := json.Marshal(text) // text always encodes
	return string(encoded)
}

// indented joins lines for a place that is already at that depth.
func indented(depth int, lines []string) string {
	return strings.Join(lines, "\n"+strings.Repeat(" ", depth))
}

// complete fills in the defaults, and refuses what the API server would.
func (r *Rollout) complete(in Input, compiled *pipeline.Result) error {
	pool := in.Node.Pool
	if in.Node.IsControlPlane() {
		pool = spec.RoleControlPlane
	}
	r.Name = cmp.Or(r.Name, strings.TrimSuffix("nodeagent-"+pool, "-"))
	r.Image = cmp.Or(r.Image, compiled.SandboxImage)
	switch poolLabel := compiled.Kubelet.Labels[feature.PoolLabel]; {
	case len(r.Selector) > 0:
	case in.Node.IsControlPlane():
		r.Selector = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	case poolLabel != "":
		r.Selector = map[string]string{feature.PoolLabel: poolLabel}
	default:
		return refuse(fault.Usage, "give --selector KEY=VALUE", "the config has no label by which its pool's nodes are known")
	}
	for _, key := range slices.Sorted(maps.Keys(r.Selector)) {
		if label.KeyError(key) != nil || label.ValueError(r.Selector[key]) != nil {
			return refuse(fault.Usage, "write it like pool=payments", "--selector: %s=%s is not a label", key, r.Selector[key])
		}
	}
	if !regexp.MustCompile(`^([1-9]\d{0,3}|([1-9]\d?|100)%)$`).MatchString(r.MaxUnavailable) {
		return refuse(fault.Usage, "write it like 2 or 10%", "--max-unavailable: %q is not a number of nodes", r.MaxUnavailable)
	}
	return cmp.Or(checkObjectName("the name", r.Name, netname.IsDNSLabel), checkObjectName("the namespace", r.Namespace, netname.IsDNSLabel))
}

func rolloutWarnings(in Input, sources map[string]SecretKey, imageAssumed bool) diag.Problems {
	r := diag.NewReport()
	if imageAssumed {
		r.Warnf("the pod runs in the pause image of kubelet %s, which nodes of another release would have to pull", facts.DefaultKubelet).
			Hintf("state the pool's version with --kubelet-version, or give --image")
	}
	if in.Cluster.Name == "" || in.Node.Pool == "" && !in.Node.IsControlPlane() {
		r.Warnf("the config lacks cluster.name or node.pool, so a node that has them from inject refuses it").Hintf("add a layer with both")
	}
	for _, key := range sortedSet(in.InlineSecrets) {
		r.Warnf("anyone who can read the ConfigMap can read %s", key).Hintf("write it as {file: PATH}, and add --secret-name NAME")
	}
	for _, name := range sortedSet(in.SecretFiles) {
		if _, brought := sources[name]; !brought {
			r.Notef("the secret file %s stays as each node has it", name).Hintf("to change it, add --secret-name NAME")
		}
	}
	return r.Problems()
}
