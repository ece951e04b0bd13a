package inject

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/takeover"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// allSecretFiles lists the secret files that the config names, with any one of the layers or with none.
func (o Options) allSecretFiles() []string {
	files := config.Load(o.Config).SecretFiles()
	for _, layer := range o.For {
		files = append(files, config.Load(slices.Concat(o.Config, layer.Sources)).SecretFiles()...)
	}
	return files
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
			moves[f.Path] = to
			files = slices.Delete(files, i, i+1)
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

// secretsFor leaves out the flags for files that only other pools' layers name. A file that none names stays,
// to be refused.
func (r *run) secretsFor(files []string) (map[string][]byte, delivery.Secrets) {
	isOthers := func(name string) bool {
		return !slices.Contains(files, name) && slices.Contains(r.secretFiles, name)
	}
	embedded := maps.Clone(r.Embedded)
	secrets := r.Secrets
	secrets.SecretFrom = maps.Clone(secrets.SecretFrom)
	maps.DeleteFunc(embedded, func(name string, _ []byte) bool { return isOthers(name) })
	maps.DeleteFunc(secrets.SecretFrom, func(name string, _ delivery.SecretKey) bool { return isOthers(name) })
	return embedded, secrets
}
