package takeover

import (
	"bytes"
	"crypto/x509"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// authorityFor returns the entry of trust that stands for a file among the system's CAs: by its certificates, or
// else by its name. A file that something reads by its path has none.
func authorityFor(c *config.NodeConfig, object *kubeadmspec.Spec, f kubeadmspec.File) (spec.Secret, bool) {
	name, isAuthority := certs.AuthorityName(f.Path)
	if !isAuthority || len(c.Trust.Certificates) == 0 || isReadByPath(c, object, f) {
		return spec.Secret{}, false
	}
	for _, key := range slices.Sorted(maps.Keys(c.Trust.Certificates)) {
		if authority := c.Trust.Certificates[key]; holds(authority, f.Content) || path.Base(authority.File) == path.Base(f.Path) {
			return authority, true
		}
	}
	authority, ok := c.Trust.Certificates[name]
	return authority, ok
}

func holds(authority spec.Secret, bundle []byte) bool {
	ours, _ := certs.Parse([]byte(authority.Reveal()))
	theirs, err := certs.Parse(bundle)
	return err == nil && !slices.ContainsFunc(theirs, func(cert *x509.Certificate) bool { return !slices.ContainsFunc(ours, cert.Equal) })
}

func isReadByPath(c *config.NodeConfig, object *kubeadmspec.Spec, f kubeadmspec.File) bool {
	for node := range object.Node.All() {
		// additionalConfig is looked at file by file.
		if node.Parent() != f.Node && node.Key != "additionalConfig" && shell.Mentions(node.Text(), f.Path) {
			return true
		}
	}
	return slices.ContainsFunc(object.Files, func(other kubeadmspec.File) bool { return shell.Mentions(string(other.Content), f.Path) }) ||
		bytes.Contains((&config.Loaded{Config: *c}).YAML(), []byte(f.Path))
}

func (s *search) findAuthorities() {
	for _, f := range s.spec.Files {
		authority, ok := authorityFor(&s.loaded.Config, s.spec, f)
		if !ok {
			continue
		}
		overlap := Overlap{Node: f.Node, What: describe(f), Why: "the config's trust has it", MoveTo: s.Moves[f.Path]}
		switch {
		case authority.File != "":
			overlap.Loss = s.lostSecret(f, authority.File)
		case !f.Known:
			overlap.Loss = lose(unseen)
		case !holds(authority, f.Content):
			overlap.Loss = change("its certificates")
		}
		s.add(overlap)
	}
}

// judgeTrustUpdate keeps the command for a CA that only the object brings.
func (s *search) judgeTrustUpdate(c shell.Call) (Overlap, bool) {
	if !certs.UpdatesBundle(c.Program) || len(s.loaded.Config.Trust.Certificates) == 0 {
		return Overlap{}, false
	}
	overlap := Overlap{Why: "nodeagent updates the system's CA bundle", Conflict: true}
	if !s.spec.Ignition && len(s.spec.Commands) > 1 {
		overlap.Loss = lose("its CAs for the other preKubeadmCommands, which cloud-init runs before nodeagent")
	}
	if others := s.otherAuthorities(); len(others) > 0 {
		overlap.Mixed = true
		overlap.Hint = "it stays for " + strings.Join(others, ", ") + ": add that to trust.certificates"
	}
	return overlap, true
}

func (s *search) otherAuthorities() (others []string) {
	for _, f := range s.spec.Files {
		if _, ok := certs.AuthorityName(f.Path); ok && !s.isGone(f.Node) && !slices.Contains(s.loaded.SecretFiles(), f.Path) {
			others = append(others, f.Path)
		}
	}
	trusted := slices.Collect(maps.Values(s.loaded.Config.Trust.Certificates))
	for _, name := range slices.Sorted(maps.Keys(s.custom)) {
		from := s.loaded.Config.Files[name].Secret.File
		if _, ok := certs.AuthorityName(name); ok && !slices.ContainsFunc(trusted, func(authority spec.Secret) bool {
			return from != "" && authority.File == from || holds(authority, s.custom[name].Content)
		}) {
			others = append(others, name)
		}
	}
	for _, script := range s.scripts() {
		for _, c := range shell.Calls(script) {
			others = append(others, slices.DeleteFunc(c.Writes, func(file string) bool { return !certs.InAuthorityDir(file) })...)
		}
	}
	return others
}
