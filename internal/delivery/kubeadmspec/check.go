package kubeadmspec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/delivery/ignitioncheck"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// jinja matches cloud-init's own variables, and not another program's templates.
var jinja = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{-?\s*(?:ds\.|v1\.|local_hostname|instance_id|availability_zone)`)
})

// Check finds what keeps Cluster API from making bootstrap data, or a node from booting with it.
func (s *Spec) Check(controlPlane bool) diag.Problems {
	problems := s.checkPaths(controlPlane)
	if files := s.Node.Get(FilesKey); len(files.Items()) > customdata.MaxFiles {
		problems = append(problems, refusal(s.Node, "bake some of them into the image",
			"there are %d files with nodeagent's, and Cluster API allows %d", len(files.Items()), customdata.MaxFiles))
	}
	if !s.Ignition {
		return problems
	}
	strict := s.Node.Text("ignition", "containerLinuxConfig", "strict") == "true"
	for _, f := range s.Files {
		switch {
		case f.Listed && f.Node.Text("permissions") == "":
			problems = append(problems, refusal(f.Node, `add permissions: "0644"`,
				"%s has no permissions, so Cluster API makes no Ignition config", f.Path))
		case strict && !f.Listed && f.Unit == "" && f.Node.Text("mode") == "":
			problems = append(problems, refusal(f.Node, "add mode: 0644, or turn strict off",
				"%s has no mode, so with strict: true Cluster API makes no Ignition config", f.Path))
		}
	}
	return slices.Concat(problems, s.checkByIgnition(strict), s.checkTemplating())
}

// checkByIgnition passes over a name that is still a variable.
func (s *Spec) checkByIgnition(strict bool) (problems diag.Problems) {
	report := func(at *yamledit.Node, name, why string) {
		if why != "" && !yamledit.HasVariable(name) {
			problems = append(problems, refusal(at, "correct it; Cluster API makes no bootstrap data until then", "Ignition refuses %s: %s", name, why))
		}
	}
	for _, f := range s.Files {
		report(f.Node, f.Path, ignitioncheck.Path(f.Path))
	}
	for _, p := range slices.Concat(s.Links, s.Dirs) {
		report(p.Node, p.Path, ignitioncheck.Path(cmp.Or(p.Path, "/")))
	}
	for _, u := range s.Units {
		report(u.Node, u.Name, ignitioncheck.Unit(u.Name, u.Node.Text("contents"), u.Enabled == "true", strict))
		for _, dropIn := range u.Node.Items("dropins") {
			report(dropIn, dropIn.Text("name"), ignitioncheck.DropIn(dropIn.Text("name"), dropIn.Text("contents")))
		}
	}
	return problems
}

// checkPaths follows Cluster API's webhook, and under Ignition Flatcar's translator, which refuses the whole config.
func (s *Spec) checkPaths(controlPlane bool) (problems diag.Problems) {
	first := map[string]*yamledit.Node{}
	claim := func(p Path) {
		// A new node is nodeagent's, and the comparison of jobs has named that conflict.
		if _, taken := first[p.Path]; taken && p.Node.Line != 0 && first[p.Path].Line != 0 {
			problems = append(problems, refusal(p.Node, "remove one of the two",
				"%s is written twice", p.Path))
		}
		first[p.Path] = p.Node
	}
	for _, f := range s.Files {
		if f.Unit != "" {
			continue
		}
		if s.Ignition && (slices.Contains(ProviderFiles, f.Path) || controlPlane && slices.Contains(ProviderKeys, f.Path)) {
			problems = append(problems, refusal(f.Node, "remove it", "%s is written twice, since Cluster API writes it too", f.Path))
		}
		claim(Path{f.Node, f.Path})
	}
	for _, p := range slices.Concat(s.Links, s.Dirs) {
		claim(p)
	}
	for _, f := range s.Files {
		// Two entries of one unit are merged, but a unit and a file are not.
		if other := first[f.Path]; f.Unit != "" && other != nil {
			claim(Path{f.Node, f.Path})
			first[f.Path] = other
		}
	}
	return problems
}

// What the kubeadm bootstrap provider writes itself under Ignition: on every node, and on a control plane.
var (
	ProviderFiles = []string{"/etc/kubeadm.sh", paths.KubeadmConfig, "/etc/systemd/system/kubeadm.service"}
	ProviderKeys  = []string{
		paths.ClusterCA, "/etc/kubernetes/pki/ca.key",
		"/etc/kubernetes/pki/front-proxy-ca.crt", "/etc/kubernetes/pki/front-proxy-ca.key",
		"/etc/kubernetes/pki/sa.pub", "/etc/kubernetes/pki/sa.key",
	}
)

func (s *Spec) checkTemplating() (problems diag.Problems) {
	report := func(at *yamledit.Node) {
		problems = append(problems, refusal(at,
			"write a placeholder such as @@HOSTNAME@@, and replace it in /etc/kubeadm.yml with a preKubeadmCommand",
			"this is a cloud-init template, which nothing fills in under Ignition"))
	}
	for _, f := range s.Files {
		if f.Listed && f.Node.Text("encoding") == "" && jinja().Match(f.Content) {
			report(f.Node)
		}
	}
	substituted := false
	for _, c := range s.Commands {
		switch {
		case !jinja().MatchString(c.Text):
		case strings.Contains(c.Text, paths.KubeadmConfig):
			substituted = true // the operator uses it as a placeholder
		default:
			report(c.Node)
		}
	}
	for _, key := range []string{"clusterConfiguration", "initConfiguration", "joinConfiguration"} {
		for node := range s.Node.Get(key).All() {
			if !substituted && jinja().MatchString(node.Text()) {
				report(node)
			}
		}
	}
	return problems
}
