package delivery

import (
	"bytes"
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
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/systemd"
)

// What a rollout's pod and its command agree on.
const (
	RolloutConfig      = "config.yaml"
	PodVariable        = "NODEAGENT_POD"
	GenerationVariable = "NODEAGENT_POD_GENERATION"
)

//go:embed rollout.yaml.tmpl
var rolloutTemplate string

// Rollout is a DaemonSet that brings running nodes to a config. Its pods need no API token and no image of ours.
type Rollout struct {
	Name, Namespace, Image, MaxUnavailable string
	Selector                               map[string]string
	Secrets                                Secrets
}

// rolloutObjects is what the template is given.
type rolloutObjects struct {
	Rollout
	ConfigMap, ConfigHash, SecretsRevision string
	// Config is text, or else Encoded is its base64.
	Config  []string
	Encoded string
	Keys    []SecretKey
	Command []string
	Binary  string
}

// Render returns the manifests, and warnings that never hold a secret.
func (r Rollout) Render(loaded *config.Loaded, compiled *pipeline.Result) ([]byte, diag.Problems, error) {
	in := InputOf(loaded, loaded.YAML(), compiled)
	if err := r.complete(in, compiled); err != nil {
		return nil, nil, err
	}
	sources, err := r.Secrets.sources(in)
	if _, whole := sources[configPath]; err != nil || whole {
		return nil, nil, cmp.Or(err, refuse(fault.Usage, "write its secrets as {file: PATH}", "a rollout cannot take the config itself from a Secret"))
	}
	sum := sha256.Sum256(in.Config) // unlike the config's hash, it follows an inline secret
	o := rolloutObjects{
		Rollout: r, ConfigMap: fmt.Sprintf("%s-%x", r.Name, sum[:5]), ConfigHash: loaded.Hash(), Binary: systemd.Binary,
		Command: []string{"/nodeagent", "hook", "rollout", "--host=/host", "--from=/revision"},
	}
	if isPlain(in.Config) {
		o.Config = slices.Collect(strings.Lines(string(in.Config)))
	} else {
		o.Encoded = base64.StdEncoding.EncodeToString(in.Config)
	}
	var names []string
	for _, file := range slices.Sorted(maps.Keys(sources)) {
		o.Keys, names = append(o.Keys, sources[file]), append(names, sources[file].Name)
		o.Command = append(o.Command, "--secret-file="+strings.ReplaceAll(file, "$", "$$")) // the kubelet expands $(NAME)
	}
	if o.SecretsRevision = strings.Join(sortedSet(names), ","); len(names) > 0 {
		o.Command = append(o.Command, "--secrets-revision="+o.SecretsRevision)
	}

	quote := func(text string) (string, error) {
		quoted, err := json.Marshal(text)
		return string(quoted), err
	}
	var out bytes.Buffer
	err = template.Must(template.New("").Funcs(template.FuncMap{"quote": quote}).Parse(rolloutTemplate)).Execute(&out, o)
	return out.Bytes(), rolloutWarnings(in, sources), err
}

// complete fills in the defaults, and refuses what the API server would.
func (r *Rollout) complete(in Input, compiled *pipeline.Result) error {
	pool := in.Node.Pool
	if in.Node.IsControlPlane() {
		pool = "control-plane"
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
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(r.Selector[key])) > 0 {
			return refuse(fault.Usage, "write it like pool=payments", "--selector: %s=%s is not a label", key, r.Selector[key])
		}
	}
	if !regexp.MustCompile(`^([1-9]\d{0,3}|([1-9]\d?|100)%)$`).MatchString(r.MaxUnavailable) {
		return refuse(fault.Usage, "write it like 2 or 10%", "--max-unavailable: %q is not a number of nodes", r.MaxUnavailable)
	}
	return cmp.Or(checkObjectName("the name", r.Name, netname.IsDNSLabel), checkObjectName("the namespace", r.Namespace, netname.IsDNSLabel))
}

func rolloutWarnings(in Input, sources map[string]SecretKey) diag.Problems {
	r := diag.NewReport()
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
