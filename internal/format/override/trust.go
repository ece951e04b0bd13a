package override

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeTrust finds the services that are pointed at other roots. A Go program reads both a bundle and a directory,
// and each has our certificates, so it takes both variables to lose them.
func (n *node) judgeTrust([]desired.File) {
	for _, unit := range []string{desired.Containerd, desired.Kubelet, paths.KubeadmUnit} {
		env := unitconf.Parse(unitconf.Files(n, unit)...).Environment(n)
		file, dirs := env["SSL_CERT_FILE"], env["SSL_CERT_DIR"]
		isStore := func(dir string) bool { return n.leadsTo(path.Clean(dir), castore.Dir) }
		if file.Text == "" || dirs.Text == "" || n.leadsTo(file.Text, castore.Bundle) || slices.ContainsFunc(strings.Split(dirs.Text, ":"), isStore) {
			continue
		}
		n.add(Override{
			Code: fault.UnitOverridden, Subject: "the CAs of " + unit, Expected: "the system's", Actual: "those of SSL_CERT_FILE and SSL_CERT_DIR",
			Consequence: "it does not see trust.certificates", By: dirs.File, Fix: n.fix(dirs.File, "Add :"+castore.Dir+" to SSL_CERT_DIR", restart(unit)),
		})
	}
}
