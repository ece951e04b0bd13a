package hardening

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	debianSSH = paths.VendorUnitDir + "/ssh.service"
	// From systemd 256, this starts sshd on a local socket and on one that the hypervisor reaches.
	sshGenerator = "/usr/lib/systemd/system-generators/systemd-ssh-generator"
)

// The units that listen for SSH. Debian's sshd.service is an alias, which goes with the unit.
var (
	flatcarSSHUnits   = []string{"sshd.service", "sshd.socket"}
	debianSSHUnits    = []string{"ssh.service", "ssh.socket"}
	generatedSSHUnits = []string{"sshd-unix-local.socket", "sshd-vsock.socket", "sshd-extra.socket"}
)

func (c Config) sshOff() bool { return c.SSH != nil && !*c.SSH }

// enablingLinks returns the links by which a boot would start a unit. A mask leaves them in place.
func enablingLinks(unit string) []string {
	var links []string
	for _, dir := range []string{desired.UnitDir, paths.VendorUnitDir, "/run/systemd/generator"} {
		links = append(links, dir+"/sockets.target.wants/"+unit, dir+"/multi-user.target.wants/"+unit)
	}
	return links
}

func sshNeeds() []string {
	names := []string{debianSSH, sshGenerator}
	for _, unit := range slices.Concat(flatcarSSHUnits, debianSSHUnits, generatedSSHUnits) {
		names = append(names, enablingLinks(unit)...)
	}
	return names
}

// renderSSH does not deliver its masks: a mask that is found in place counts as the image's, and would outlast the key.
func (c Config) renderSSH(f facts.Facts, out *desired.State, r diag.Report) {
	if !c.sshOff() {
		return
	}
	for _, unit := range slices.Concat(flatcarSSHUnits, debianSSHUnits, generatedSSHUnits) {
		if masked, listed := c.MaskUnits[unit]; listed && !masked {
			r.Errorf("maskUnits has %s: false, which would leave SSH on", unit).Hintf("remove one of the two")
		}
	}
	units := flatcarSSHUnits
	if f.Exists(debianSSH) {
		units = debianSSHUnits
	}
	if f.Exists(sshGenerator) {
		units = slices.Concat(units, generatedSSHUnits)
	}
	for _, unit := range units {
		if _, listed := c.MaskUnits[unit]; !listed {
			enabled := slices.ContainsFunc(enablingLinks(unit), f.Exists)
			out.Units = append(out.Units, desired.Unit{Name: unit, Masked: true, StartWhenUnmasked: enabled, NoBootWait: true})
		}
	}
}
