package takeover

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
)

// SecretFileFor returns the secret file from which the config makes what the object's file f is now, or "".
func SecretFileFor(c *config.NodeConfig, spec *kubeadmspec.Spec, f kubeadmspec.File) string {
	if file, ok := c.Files[f.Path]; ok {
		return file.Secret.File
	}
	authority, _ := authorityFor(c, spec, f)
	return authority.File
}

// lostSecret compares a file with the secret file that takes its place, by the Secret's key that each comes from.
func (s *search) lostSecret(f kubeadmspec.File, secretFile string) Loss {
	if s.Moves[f.Path] != "" {
		return Loss{}
	}
	source, encoding := s.SecretKeys[secretFile], ""
	if i := slices.IndexFunc(s.spec.Files, func(other kubeadmspec.File) bool {
		return other.Path == secretFile || s.Moves[other.Path] == secretFile
	}); i >= 0 {
		source, encoding = s.spec.Files[i].Secret, s.spec.Files[i].Node.Text("encoding")
	}
	switch {
	case f.Secret == "" || f.Secret != source:
		return lose("what it holds, unless " + secretFile + " has the same")
	case f.Node.Text("encoding") != encoding:
		return change("its encoding")
	}
	return Loss{}
}
