package hardening

import (
	"maps"
	"strings"
	"testing"
)

func TestSSH(t *testing.T) {
	const usr, etc = "/usr/lib/systemd/system/", "/etc/systemd/system/"
	off := new(false)
	for name, c := range map[string]struct {
		config Config
		files  pairs
		// want says of each masked unit whether it starts when the key is dropped.
		want map[string]bool
	}{
		"on":      {Config{SSH: new(true)}, nil, nil},
		"Flatcar": {Config{SSH: off}, pairs{usr + "sockets.target.wants/sshd.socket": ""}, map[string]bool{"sshd.socket": true, "sshd.service": false}},
		"Debian": {
			Config{SSH: off}, pairs{usr + "ssh.service": "", etc + "multi-user.target.wants/ssh.service": ""},
			map[string]bool{"ssh.socket": false, "ssh.service": true},
		},
		"systemd's own sockets": {
			Config{SSH: off}, pairs{sshGenerator: "", "/run/systemd/generator/sockets.target.wants/sshd-vsock.socket": ""},
			map[string]bool{"sshd.socket": false, "sshd.service": false, "sshd-vsock.socket": true, "sshd-unix-local.socket": false, "sshd-extra.socket": false},
		},
		"also in maskUnits": {
			Config{SSH: off, MaskUnits: map[string]bool{"sshd.socket": true}}, pairs{usr + "sockets.target.wants/sshd.socket": ""},
			map[string]bool{"sshd.socket": false, "sshd.service": false},
		},
	} {
		result := render(c.config, c.files)
		result.Expect(t)
		got, count := map[string]bool{}, 0
		for _, u := range result.Units {
			if u.Masked && strings.HasPrefix(u.Name, "ssh") && u.Name != "sshkeys.service" {
				got[u.Name] = u.StartWhenUnmasked
				count++
			}
		}
		if !maps.Equal(got, c.want) || count != len(c.want) {
			t.Errorf("%s: got %d masks: %v", name, count, got)
		}
	}
	render(Config{SSH: off, MaskUnits: map[string]bool{"ssh.socket": false}}, nil).Expect(t, "error: ssh: maskUnits has ssh.socket: false")
}
