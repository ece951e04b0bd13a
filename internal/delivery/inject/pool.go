package inject

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/takeover"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// loadedConfig is one stack of layers.
type loadedConfig struct {
	*config.Loaded
	yaml []byte
}

// identity is what the manifests add to the config.
type identity struct {
	// cluster is empty if the config names it, or nothing does.
	cluster, pool, role string
}

// poolInput is what a pool depends on beside its config.
type poolInput struct {
	identity
	kubelet facts.Version
	// provided lists the secret files that the object delivers by itself.
	provided []string
}

// pool is a config, compiled for the nodes of one target.
type pool struct {
	config     config.NodeConfig
	identity   identity
	disks      []desired.Disk
	attachment delivery.Attachment
	jobs       *takeover.Jobs
	problems   diag.Problems
}

// poolOf returns nil, having reported why, if the config cannot be delivered to the target.
func (r *run) poolOf(t *target, own *kubeadmspec.Spec) *pool {
	loaded := r.configOf(t)
	input := poolInput{identity: r.identityOf(t, loaded.Config), kubelet: r.Facts.Kubelet.Version}
	if r.Facts.Kubelet.Assumed {
		input.kubelet = cmp.Or(t.kubernetes, input.kubelet)
	}
	secretFiles := loaded.SecretFiles()
	for _, f := range own.Files {
		_, embedded := r.Embedded[f.Path]
		if _, named := r.Secrets.SecretFrom[f.Path]; !named && !embedded && slices.Contains(secretFiles, f.Path) {
			input.provided = append(input.provided, f.Path)
			if r.Secrets.SecretName != "" {
				r.report(t.problem(diag.Note, f.Node, "it delivers %s itself, so that does not come from --secret-name", f.Path))
			}
		}
	}
	p := r.compile(loaded, input)
	for _, problem := range p.problems {
		if path := problem.Path.String(); path == "node.pool" && input.pool != "" || path == "cluster.name" && input.cluster != "" {
			problem.Line, problem.Message = 0, "as "+path+": "+problem.Message
			problem = t.place(problem)
		} else if problem.File == "" && len(problem.Path) > 0 { // a default is at fault, or the pool's version
			problem.Message = path + ": " + problem.Message
			problem = t.place(problem)
		}
		r.report(problem)
	}
	if len(p.problems.Errors()) > 0 {
		return nil
	}
	return p
}

func (r *run) configOf(t *target) *loadedConfig {
	sources, layers := slices.Clone(r.Config), ""
	for i, layer := range r.For {
		if t.matches(layer.Glob) {
			r.usedLayers[i] = true
			sources, layers = append(sources, layer.Sources...), fmt.Sprint(layers, " ", i)
		}
	}
	if r.configs[layers] == nil {
		loaded := config.Load(sources)
		r.configs[layers] = &loadedConfig{Loaded: loaded, yaml: loaded.YAML()}
	}
	return r.configs[layers]
}

// identityOf warns where the config was plainly written for other nodes.
func (r *run) identityOf(t *target, c config.NodeConfig) identity {
	id := identity{cluster: t.cluster, role: spec.RoleControlPlane}
	if !t.controlPlane {
		id.role, id.pool = spec.RoleWorker, cmp.Or(t.pool, c.Node.Pool)
		if id.pool == "" && len(t.references) == 0 {
			id.pool = poolName(t.baseName(), cmp.Or(t.cluster, c.Cluster.Name))
		}
	}
	differs := func(key, configured, found, outcome string) {
		if configured != "" && found != "" && configured != found && !kubeadmspec.HasVariable(found) {
			r.report(withHint(t.problem(diag.Warning, nil, "the config's %s is %q, but this is for %q; %s", key, configured, found, outcome),
				"leave the key out of a config that several objects share, or choose objects with --only and --for"))
		}
	}
	differs("cluster.name", c.Cluster.Name, t.cluster, "the config's is used")
	differs("node.role", c.Node.Role, id.role, "the object's is used")
	differs("node.pool", c.Node.Pool, id.pool, "the object's is used")
	switch {
	case c.Cluster.Name != "":
		id.cluster = ""
	case id.cluster == "":
		r.report(withHint(t.problem(diag.Note, nil, "nothing in the input names its cluster"), "set cluster.name, or give the Cluster and its pools too"))
	}
	return id
}

func (r *run) compile(base *loadedConfig, input poolInput) *pool {
	loaded := *base.Loaded
	c := &loaded.Config
	c.Cluster.Name = cmp.Or(kubeadmspec.Resolve(input.cluster), c.Cluster.Name)
	c.Node.Pool, c.Node.Role = kubeadmspec.Resolve(input.pool), input.role
	machine := r.Facts
	machine.Kubelet.Version = input.kubelet
	machine.Address = "192.0.2.1" // so that the label of the node's address counts as nodeagent's
	compiled := pipeline.Compile(&loaded, machine, pipeline.Options{})
	p := &pool{config: *c, identity: input.identity, disks: compiled.Node.Disks, problems: compiled.Problems}
	if len(p.problems.Errors()) > 0 {
		return p
	}

	in := delivery.InputOf(&loaded, base.yaml, compiled)
	in.Binary = r.Binary
	if kubeadmspec.HasVariable(input.cluster) {
		in.Cluster.Name = "" // the stand-in must not reach the download's NO_PROXY
	}
	in.SecretFiles = slices.DeleteFunc(in.SecretFiles, func(name string) bool { return slices.Contains(input.provided, name) })
	var secrets delivery.Secrets
	in.Embedded, secrets = r.secretsFor(in.SecretFiles)
	attachment, warnings, err := delivery.Attach(in, secrets)
	if err != nil {
		p.problems = append(p.problems, refusal(err))
		return p
	}
	p.attachment, p.problems = attachment, append(p.problems, warnings...)
	p.jobs = takeover.New(takeover.Node{
		Config: loaded.YAML, States: in.States, Delivered: attachment.Paths, Labels: compiled.Kubelet.Labels, Proxy: compiled.Proxy,
		Endpoints: c.Containerd.Endpoints(), PrivateAPI: c.Cluster.Private && c.Node.IsControlPlane(),
	})
	return p
}

// allSecretFiles lists the secret files that the config names, with any one of the layers or with none.
func (o Options) allSecretFiles() []string {
	files := config.Load(o.Config).SecretFiles()
	for _, layer := range o.For {
		files = append(files, config.Load(slices.Concat(o.Config, layer.Sources)).SecretFiles()...)
	}
	return files
}

// secretsFor leaves out the flags for files that only other pools' layers name. A file that none names stays,
// to be refused.
func (r *run) secretsFor(files []string) (map[string][]byte, delivery.Secrets) {
	isOthers := func(name string) bool {
		return !slices.Contains(files, name) && slices.Contains(r.secretFiles, name)
	}
	embedded, secrets := maps.Clone(r.Embedded), r.Secrets
	secrets.SecretFrom = maps.Clone(secrets.SecretFrom)
	maps.DeleteFunc(embedded, func(name string, _ []byte) bool { return isOthers(name) })
	maps.DeleteFunc(secrets.SecretFrom, func(name string, _ delivery.SecretKey) bool { return isOthers(name) })
	return embedded, secrets
}

func refusal(err error) diag.Problem {
	p := diag.Problem{Severity: diag.Error, Message: err.Error()}
	if refused, ok := errors.AsType[*delivery.Refusal](err); ok {
		p.Hint = refused.Hint
	}
	return p
}

// layer returns the identity as a config file. It is plain text, so that clusterctl or a ClusterClass can fill it in.
func (id identity) layer() string {
	var text string
	if id.cluster != "" {
		text = "cluster:\n  name: '" + id.cluster + "'\n"
	}
	return text + "node:\n  role: " + id.role + "\n  pool: '" + id.pool + "'\n"
}
