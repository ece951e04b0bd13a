package teleport

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
	"github.com/nodeagent/nodeagent/systemd"
)

// The units in systemd/ name the first three too.
const (
	binary  = "/opt/bin/teleport"
	envFile = "/etc/default/nodeagent-teleport"
	dataDir = "/teleport"

	methodToken = "token"
	methodAzure = "azure"
)

// Needs names the other people's files that Render looks at.
func (c Config) Needs() facts.Needs {
	if c.ProxyServer == "" {
		return facts.Needs{}
	}
	return facts.Needs{Read: []string{paths.TeleportConfig}, Exist: []string{binary}}
}

// Files returns Teleport's config, token and units, or all that is wrong with the config. The units and the
// label of the node's role run /opt/bin/nodeagent.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }

// Render validates the section and adds what it asks for to out. Facts decide only its warnings:
// teleport-init.service renders the same files before the network is up.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	c.validate(r)
	if c.ProxyServer == "" {
		return
	}
	if in.Facts.Live && !in.Facts.Exists(binary) {
		r.Warnf("%s is missing, so Teleport cannot start", binary).Hintf("put Teleport into the image, or download it there at first boot")
	}

	// A reload keeps open sessions, among them that of whoever runs apply.
	reload := []desired.Effect{{Action: desired.Reload, Unit: paths.TeleportUnit}}
	restart := []desired.Effect{{Action: desired.Restart, Unit: paths.TeleportUnit}}

	content, err := c.encode(in, r)
	if err != nil {
		r.Errorf("cannot write %s: %v", paths.TeleportConfig, err)
	}
	if old, ok := in.Facts.File(paths.TeleportConfig); ok && !bytes.Equal(old, content) {
		c.noteMove(old, r.At("proxyServer"))
	}
	// Ours holds no secret, but the file that it replaces may hold a token.
	out.Files = append(out.Files, desired.File{Path: paths.TeleportConfig, Mode: 0o600, Content: content, Display: content, Effects: reload})
	if c.JoinMethod != methodAzure {
		out.Files = append(out.Files, desired.File{
			Path: paths.TeleportToken, Mode: 0o600, Seed: true, Effects: reload,
			Content: c.token(in.Facts.Offline, r.At("joinToken")), Display: []byte(desired.AllSecret),
		})
	}
	if len(in.Proxy) > 0 {
		env := c.proxyFile(in.Proxy)
		env.Effects = restart
		out.Files = append(out.Files, env)
	}

	service := systemd.File(paths.TeleportUnit)
	service.Effects = restart
	// The first release signalled systemd's main process. Correcting that is no reason to end sessions.
	service.Superseded = bytes.Replace(service.Content, []byte(systemd.Binary+" hook teleport-reload"), []byte("/usr/bin/kill -HUP $MAINPID"), 1)
	out.Files = append(out.Files, systemd.File(paths.TeleportInitUnit), service)
	out.Units = append(out.Units,
		desired.Unit{Name: paths.TeleportInitUnit, WantedBy: "multi-user.target", Deliver: true},
		desired.Unit{Name: paths.TeleportUnit, WantedBy: "multi-user.target", Deliver: true, Running: true})
}

// noteMove says what a new proxy does not do. Only Teleport could tell whether it belongs to another cluster.
func (c Config) noteMove(oldConfig []byte, r diag.Report) {
	var old struct {
		Teleport struct {
			ProxyServer string `yaml:"proxy_server"`
		} `yaml:"teleport"`
	}
	_ = yaml.Unmarshal(oldConfig, &old) // a broken file names no proxy, and is about to be replaced
	before, _, ok := netname.Split(old.Teleport.ProxyServer)
	if after, _, _ := netname.Split(c.ProxyServer); ok && !strings.EqualFold(before, after) {
		r.Notef("Teleport keeps the identity that it got through %s, and does not join again. If the new proxy belongs to another "+
			"Teleport cluster, apply the config with that cluster's token and then run: "+
			"systemd-run sh -c 'systemctl stop teleport; rm -rf %s; systemctl start teleport'", before, dataDir)
	}
}

// token returns nil without a token, which leaves whatever the node has in place.
func (c Config) token(offline bool, r diag.Report) []byte {
	var cause string
	switch token := c.JoinToken; {
	case strings.TrimSpace(token.Reveal()) != "":
		return []byte(token.Reveal())
	case token.IsZero():
		cause = "there is no join token"
	case token.File == "":
		cause = "the join token is empty"
	case token.Known():
		cause = token.File + " is empty"
	case offline:
		return nil
	default:
		cause = token.File + " cannot be read"
	}
	r.Warnf("Teleport is degraded: %s", cause).
		Hintf("a node that has never joined Teleport needs a token, here or in %s", paths.TeleportToken)
	return nil
}
