package inject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/takeover"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// loadedConfig is one stack of layers.
type loadedConfig struct {
	*config.Loaded
	yaml []byte
}

// pool is a config, compiled for the nodes of one target.
type pool struct {
	identity   identity
	taints     []spec.Taint
	disks      []desired.Disk
	attachment delivery.Attachment
	jobs       *takeover.Jobs
}

// poolOf reads the operator's own part of a kubeadm config, and compiles the config for it. It returns nil, having
// reported why, if the config cannot be delivered there.
func (r *run) poolOf(t *target, node *yamledit.Node, isOld func(*yamledit.Node) bool) (*kubeadmspec.Spec, *pool) {
	own, ok := r.read(t, node, isOld)
	if !ok {
		return nil, nil
	}
	base := r.configOf(t)
	id := r.identityOf(t, base.Config)
	secretFiles := r.secretFilesFor(t, own, base.SecretFiles())
	moves, secretFiles := r.movesFor(own, &base.Config, secretFiles)
	loaded, compiled := r.compile(t, *base.Loaded, id, r.Facts)
	if len(compiled.Problems.Errors()) > 0 {
		return nil, nil
	}

	in := delivery.InputOf(loaded, base.yaml, compiled)
	in.Binary = r.Binary
	in.SecretFiles = secretFiles
	if yamledit.HasVariable(id.cluster) {
		in.Cluster.Name = "" // the stand-in must not reach the download's NO_PROXY
	}
	var secrets delivery.Secrets
	in.Embedded, secrets = r.secretsFor(secretFiles)
	attachment, warnings, err := delivery.Attach(in, secrets)
	if err != nil {
		r.report(diag.Problem{Severity: diag.Error, Message: err.Error(), Hint: fault.HintOf(err)})
		return nil, nil
	}
	r.report(warnings...)
	delivered := takeover.Delivery{
		Paths: attachment.Paths, SecretKeys: map[string]string{}, Moves: moves,
		Substituted: strings.Contains(t.name+t.cluster, "${"),
	}
	for _, f := range attachment.Files {
		if key := f.ContentFrom.Secret; key.Name != "" {
			delivered.SecretKeys[f.Path] = key.Name + "/" + key.Key
		}
	}
	return own, &pool{id, in.Node.Taints, compiled.Node.Disks, attachment, takeover.New(loaded, compiled, delivered)}
}

func (r *run) configOf(t *target) *loadedConfig {
	sources := slices.Clone(r.Config)
	layers := ""
	for i, layer := range r.For {
		if t.matches(layer.Glob) {
			sources = append(sources, layer.Sources...)
			layers = fmt.Sprint(layers, " ", i)
		}
	}
	if r.configs[layers] == nil {
		loaded := config.Load(sources)
		r.configs[layers] = &loadedConfig{Loaded: loaded, yaml: loaded.YAML()}
	}
	return r.configs[layers]
}

// compile puts the identity into its copy of the config, and reports the problems.
func (r *run) compile(t *target, loaded config.Loaded, id identity, machine facts.Facts) (*config.Loaded, *pipeline.Result) {
	c := &loaded.Config
	c.Cluster.Name = cmp.Or(yamledit.Resolve(id.cluster), c.Cluster.Name)
	c.Node.Pool, c.Node.Role = yamledit.Resolve(id.pool), id.role
	if machine.Kubelet.Assumed {
		machine.Kubelet.Version = cmp.Or(t.kubernetes, machine.Kubelet.Version)
	}
	machine.Address = "192.0.2.1" // so that the label of the node's address counts as nodeagent's
	compiled := pipeline.Compile(&loaded, machine, pipeline.Options{})
	for _, problem := range compiled.Problems {
		if path := problem.Path.String(); path == "node.pool" && id.pool != "" || path == "cluster.name" && id.cluster != "" {
			problem.Line = 0
			problem.Message = "as " + path + ": " + problem.Message
			problem = t.place(problem)
		} else if problem.File == "" && len(problem.Path) > 0 { // a default is at fault, or the pool's version
			problem.Message = path + ": " + problem.Message
			problem = t.place(problem)
		}
		r.report(problem)
	}
	return &loaded, compiled
}

// read takes apart a kubeadm config of the target's.
func (r *run) read(t *target, node *yamledit.Node, skip func(*yamledit.Node) bool) (*kubeadmspec.Spec, bool) {
	spec, problems := kubeadmspec.Read(node, func(name, key string) ([]byte, bool) { return r.stream.secret(t.namespace, name, key) }, skip)
	for _, p := range problems {
		r.report(t.place(p))
	}
	return spec, len(problems) == 0
}
