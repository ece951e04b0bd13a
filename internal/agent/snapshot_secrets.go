package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// secrets returns whatever a log might quote. The config and the state may both be unreadable, so it also
// looks where secrets end up.
func (n *Snapshot) secrets() []string {
	secrets := kubeadm.Secrets(n.Root)
	if c := n.OnDisk.Resolved.Config; c.Parsed {
		secrets = append(secrets, c.Secrets(n.OnDisk.Resolved.Problems...)...)
	} else {
		for _, source := range n.Sources {
			secrets = append(secrets, guessSecrets(string(source.Data))...)
		}
	}
	read := func(name string) []byte {
		content, _ := n.Root.ReadFile(name) // what cannot be read here is in no log either
		return content
	}
	files, _ := n.Root.Glob("/etc/nodeagent/secrets/*")
	for _, name := range append(files, paths.TeleportToken) {
		secrets = append(secrets, string(read(name)))
	}
	for _, v := range envfile.Parse(read(paths.ProxyEnv)) {
		if strings.Contains(v.Value, "://") {
			secrets = append(secrets, redact.Passwords(v.Value)...)
		}
	}
	hostsFiles, _ := n.Root.Glob(paths.ContainerdHosts + "/*/hosts.toml")
	for _, name := range hostsFiles {
		secrets = append(secrets, registrySecrets(read(name))...)
	}
	var cloud struct{ AADClientSecret, AADClientCertPassword string }
	_ = json.Unmarshal(read(paths.AzureJSON), &cloud)
	return slices.Concat(secrets, registrySecrets(read(paths.ContainerdConfig)), []string{cloud.AADClientSecret, cloud.AADClientCertPassword})
}

func registrySecrets(containerdConfig []byte) (secrets []string) {
	settings, _ := containerdconf.Parse(containerdConfig) // whatever was read before an error still counts
	for _, s := range settings {
		// containerd takes a key in either letter case.
		isLogin := slices.Contains([]string{"password", "auth", "identitytoken"}, strings.ToLower(s.Keys[len(s.Keys)-1]))
		// Plain headers, such as the one of Cluster API's image, would take ordinary words out of the logs.
		isHeader := slices.Contains(s.Keys, "header") || slices.Contains(s.Keys, "headers")
		if isLogin || isHeader && !redact.Plain(s.Text()) {
			secrets = append(secrets, s.Values...)
		}
	}
	return secrets
}

// guessSecrets picks the likely secrets out of a config that is not YAML, line by line.
func guessSecrets(text string) []string {
	var secrets []string
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq(line) {
			secrets = append(secrets, redact.Passwords(word)...)
		}
		for _, key := range []string{"password", "Token", "auth"} {
			_, value, found := strings.Cut(strings.ReplaceAll(line, key+`"`, key), key+":")
			if value = strings.TrimSpace(value); found && !strings.HasPrefix(value, "{") {
				first, _, _ := strings.Cut(value, " ")
				secrets = append(secrets, strings.Trim(value, `"',}`), strings.Trim(first, `"',}`))
			}
		}
	}
	return secrets
}

const maxLine = 500

// Line makes a message that may quote another program fit to print: one line of bounded length, without secrets
// or control characters.
func (n *Snapshot) Line(text string) string {
	text = charset.Collapse(charset.Printable(n.Redactor.Own(text), ""))
	if len(text) > maxLine {
		// An error's cause comes last.
		text = text[:maxLine/2] + " ... " + text[len(text)-maxLine/2:]
	}
	return strings.ToValidUTF8(text, "")
}

// Lines is Line for a log, in which a secret may span lines.
func (n *Snapshot) Lines(log []string) []string {
	var lines []string
	for line := range strings.Lines(n.Redactor.Text(strings.Join(log, "\n"))) {
		if line = n.Line(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
