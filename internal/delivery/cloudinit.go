package delivery

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// The programs that read a cloud-config.
const (
	DialectCloudInit = "cloud-init"
	DialectCoreOS    = "coreos"
)

// CloudInit is a cloud-config.
type CloudInit struct {
	// Dialect is DialectCloudInit, or DialectCoreOS for Flatcar's coreos-cloudinit.
	Dialect string
}

type cloudConfig struct {
	WriteFiles []cloudFile `yaml:"write_files"`
	RunCmd     []string    `yaml:"runcmd,omitempty"`
	CoreOS     struct {
		Units []coreOSUnit `yaml:"units"`
	} `yaml:"coreos,omitempty"`
}

type cloudFile struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Encoding    string `yaml:"encoding,omitempty"`
	Content     string `yaml:"content"`
}

type coreOSUnit struct {
	Name    string `yaml:"name"`
	Enable  bool   `yaml:"enable,omitempty"`
	Mask    bool   `yaml:"mask,omitempty"`
	Runtime bool   `yaml:"runtime,omitempty"`
	Command string `yaml:"command,omitempty"`
	Content string `yaml:"content,omitempty"`
}

func (c CloudInit) encode(p payload, _ diag.Report) (document, error) {
	var config cloudConfig
	if c.Dialect == DialectCoreOS {
		config.CoreOS.Units = coreOSUnits(p)
	} else {
		config.RunCmd = gateCommands(p)
	}
	for _, f := range p.files {
		entry := cloudFile{Path: f.path, Permissions: permissions(f.mode)}
		entry.Content, entry.Encoding = textOrBase64(f.content)
		config.WriteFiles = append(config.WriteFiles, entry)
	}
	content, err := encodeYAML("#cloud-config\n", config)
	return document{content: content, size: customdata.Size{Total: len(content), Parts: partsOf(p.files, cloudConfigSize)}}, err
}

// coreOSUnits start our services through a target. coreos-cloudinit runs on every boot, waits for each
// command and has no --no-block; a target that is ordered after nothing is reached at once, and leaves
// alone what already runs. Its content also makes coreos-cloudinit reload systemd.
func coreOSUnits(p payload) []coreOSUnit {
	var units []coreOSUnit
	for _, name := range p.masked {
		units = append(units, coreOSUnit{Name: name, Mask: true})
	}
	for _, name := range p.enabled {
		units = append(units, coreOSUnit{Name: name, Enable: true})
	}
	const name = "nodeagent-start.target"
	target := unitfile.File(name,
		unitfile.Option{Section: "Unit", Name: "Description", Value: "Start nodeagent without waiting for it"},
		unitfile.Option{Section: "Unit", Name: "DefaultDependencies", Value: "no"},
		unitfile.Option{Section: "Unit", Name: "Wants", Value: strings.Join(append(p.teleportUnits(), desired.Nodeagent), " ")},
	)
	return append(units, coreOSUnit{Name: name, Runtime: true, Command: "start", Content: string(target.Content)})
}
