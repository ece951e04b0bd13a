//go:build linux

package lab

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// Sentinel is the file by which Cluster API learns that kubeadm succeeded.
	Sentinel = "/run/cluster-api/bootstrap-success.complete"
	// UninitializedTaint is the taint that Cluster API registers every worker with.
	UninitializedTaint = "node.cluster.x-k8s.io/uninitialized:NoSchedule"

	writeSentinel = "mkdir -p /run/cluster-api && echo success > " + Sentinel
	kubeadmUnit   = `[Unit]
Description=kubeadm, as Cluster API runs it
ConditionPathExists=/etc/kubeadm.yml
After=network.target

[Service]
Type=oneshot
ExecStart=/etc/kubeadm.sh

[Install]
WantedBy=multi-user.target
`
)

// Bootstrap is the part of a KubeadmConfig that shapes a machine's first boot.
type Bootstrap struct {
	Files                                   []File
	PreKubeadmCommands, PostKubeadmCommands []string
	// JoinConfiguration replaces the one that Cluster.JoinConfiguration returns.
	JoinConfiguration string
}

// ImageBuilderContainerd is the drop-in by which Cluster API's image leaves Flatcar's stock
// containerd for its own. Add it to Machine.Files, with an /etc/containerd/config.toml.
var ImageBuilderContainerd = File{
	Path: "/etc/systemd/system/containerd.service.d/10-opt-bin-custom.conf",
	Content: `[Service]
Environment=CONTAINERD_CONFIG=/etc/containerd/config.toml
ExecStart=
ExecStart=/opt/bin/containerd --config ${CONTAINERD_CONFIG}
`,
}

type ignitionConfig struct {
	Ignition struct {
		Version string `json:"version"`
		Config  struct {
			Merge []ignitionSource `json:"merge,omitempty"`
		} `json:"config"`
	} `json:"ignition"`
	Storage struct {
		Files []ignitionFile `json:"files"`
	} `json:"storage"`
	Systemd struct {
		Units []ignitionUnit `json:"units"`
	} `json:"systemd"`
}

type ignitionSource struct {
	Source string `json:"source"`
}

type ignitionFile struct {
	Path      string         `json:"path"`
	Mode      int            `json:"mode"`
	Overwrite bool           `json:"overwrite"`
	Contents  ignitionSource `json:"contents"`
}

type ignitionUnit struct {
	Name     string `json:"name"`
	Enabled  bool   `json:"enabled"`
	Contents string `json:"contents"`
}

// Ignition returns what Cluster API would give a Flatcar worker, in spec 3.3, with each
// additional config (spec 3.0 to 3.3) merged over it by Ignition itself.
func (l *Lab) Ignition(b Bootstrap, additional ...string) string {
	l.t.Helper()
	script := slices.Concat(
		[]string{"#!/bin/bash", "set -e"},
		b.PreKubeadmCommands,
		[]string{"kubeadm join --config /etc/kubeadm.yml", writeSentinel, "mv /etc/kubeadm.yml /tmp/"},
		b.PostKubeadmCommands,
	)
	var config ignitionConfig
	config.Ignition.Version = "3.3.0"
	config.Systemd.Units = []ignitionUnit{{"kubeadm.service", true, kubeadmUnit}}
	for _, f := range slices.Concat(b.Files, []File{
		{"/etc/kubeadm.sh", strings.Join(script, "\n") + "\n", 0o700},
		{"/etc/kubeadm.yml", cmp.Or(b.JoinConfiguration, l.Cluster.JoinConfiguration()), 0o600},
	}) {
		config.Storage.Files = append(config.Storage.Files, ignitionFile{f.Path, int(f.mode()), true, inline(f.Content)})
	}
	for _, other := range additional {
		config.Ignition.Config.Merge = append(config.Ignition.Config.Merge, inline(other))
	}
	out, err := json.Marshal(config)
	must(l.t, err)
	return string(out)
}

func inline(content string) ignitionSource {
	return ignitionSource{"data:;base64," + base64.StdEncoding.EncodeToString([]byte(content))}
}

// cloudConfig holds the keys whose modules the guest's cloud-init runs.
type cloudConfig struct {
	BootCmd    []yaml.Node `yaml:"bootcmd,omitempty"`
	WriteFiles []cloudFile `yaml:"write_files"`
	RunCmd     []yaml.Node `yaml:"runcmd"` // a command is a string or a list
}

type cloudFile struct {
	Path        string    `yaml:"path"`
	Owner       string    `yaml:"owner,omitempty"`
	Permissions yaml.Node `yaml:"permissions,omitempty"`
	Encoding    string    `yaml:"encoding,omitempty"`
	Content     yaml.Node `yaml:"content,omitempty"`
	Append      bool      `yaml:"append,omitempty"`
	Defer       bool      `yaml:"defer,omitempty"`
}

// CloudConfig returns what Cluster API would give a cloud-init worker. The write_files and runcmd
// of base, a cloud-config that may be empty, come first, as files and preKubeadmCommands would.
func (l *Lab) CloudConfig(b Bootstrap, base string) string {
	l.t.Helper()
	const joinPath = "/run/kubeadm/kubeadm-join-config.yaml"
	var config cloudConfig
	if base != "" {
		decoder := yaml.NewDecoder(strings.NewReader(base))
		decoder.KnownFields(true)
		must(l.t, decoder.Decode(&config))
	}
	join := File{joinPath, cmp.Or(b.JoinConfiguration, l.Cluster.JoinConfiguration()), 0o640}
	for _, f := range slices.Concat(b.Files, []File{join}) {
		config.WriteFiles = append(config.WriteFiles, cloudFile{
			Path: f.Path, Permissions: quoted(fmt.Sprintf("%#o", f.mode())), Content: quoted(f.Content),
		})
	}
	kubeadm := "kubeadm join --config " + joinPath + " && " + writeSentinel
	for _, command := range slices.Concat(b.PreKubeadmCommands, []string{kubeadm}, b.PostKubeadmCommands) {
		config.RunCmd = append(config.RunCmd, quoted(command))
	}
	out, err := yaml.Marshal(config)
	must(l.t, err)
	return "#cloud-config\n" + string(out)
}

func quoted(value string) yaml.Node {
	return yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
}
