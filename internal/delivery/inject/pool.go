package inject

import (
	"cmp"
	"fmt"
	"maps"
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
	"github.com/nodeagent/nodeagent/internal/model/redact"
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
	in.Binary, in.SecretFiles = r.Binary, secretFiles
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

// movesFor finds the object's files from Secrets that the config now makes from a secret file which no flag names.
// --replace has each such entry deliver that secret file instead. It also returns the secret files that are left.
func (r *run) movesFor(own *kubeadmspec.Spec, c *config.NodeConfig, files []string) (moves map[string]string, left []string) {
	moves = map[string]string{}
	for _, f := range own.Files {
		if !r.Replace || f.Secret == "" {
			continue
		}
		to := takeover.SecretFileFor(c, own, f)
		if i := slices.Index(files, to); i >= 0 && !r.isFlagged(to) && findFile(own.Node, to) == nil && delivery.CanDeliver(to) {
			moves[f.Path], files = to, slices.Delete(files, i, i+1)
		}
	}
	return moves, files
}

// isFlagged reports whether --secret or --secret-from names a secret file.
func (r *run) isFlagged(file string) bool {
	_, embedded := r.Embedded[file]
	_, named := r.Secrets.SecretFrom[file]
	return embedded || named
}

// secretFilesFor leaves out of the config's secret files those that the object delivers by itself.
func (r *run) secretFilesFor(t *target, own *kubeadmspec.Spec, files []string) []string {
	for _, f := range own.Files {
		if i := slices.Index(files, f.Path); i >= 0 && !r.isFlagged(f.Path) {
			files = slices.Delete(files, i, i+1)
			if r.Secrets.SecretName != "" {
				r.report(t.problem(diag.Note, f.Node, "it delivers %s itself, so that does not come from --secret-name", f.Path))
			}
		}
	}
	return files
}

func (r *run) configOf(t *target) *loadedConfig {
	sources, layers := slices.Clone(r.Config), ""
	for i, layer := range r.For {
		if t.matches(layer.Glob) {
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
		if configured != "" && found != "" && configured != found && !yamledit.HasVariable(found) {
			r.report(withHint(t.problem(diag.Warning, nil, "the config's %s is %q, but this is for %q; %s", key, redact.Value(key, configured), found, outcome),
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
			problem.Line, problem.Message = 0, "as "+path+": "+problem.Message
			problem = t.place(problem)
		} else if problem.File == "" && len(problem.Path) > 0 { // a default is at fault, or the pool's version
			problem.Message = path + ": " + problem.Message
			problem = t.place(problem)
		}
		r.report(problem)
	}
	return &loaded, compiled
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

// layer returns the identity as a config file. It is plain text, so that clusterctl or a ClusterClass can fill it in.
func (id identity) layer() string {
	var text string
	if id.cluster != "" {
		text = "cluster:\n  name: '" + id.cluster + "'\n"
	}
	return text + "node:\n  role: " + id.role + "\n  pool: '" + id.pool + "'\n"
}
