package delivery

import (
	"encoding/json"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// The Ignition specs. Every supported Flatcar reads both; Cluster API emits the older.
const (
	Ignition2 = "2.3"
	Ignition3 = "3.3"
)

// Ignition is an Ignition config.
type Ignition struct {
	// Version is Ignition2 or Ignition3.
	Version string
}

type ignitionConfig struct {
	Ignition struct {
		Version string `json:"version"`
	} `json:"ignition"`
	Storage struct {
		Files []ignitionFile `json:"files"`
	} `json:"storage"`
	Systemd unitList `json:"systemd"`
}

type ignitionFile struct {
	Filesystem string `json:"filesystem,omitempty"` // spec 2 only
	Path       string `json:"path"`
	Mode       uint32 `json:"mode"`
	Overwrite  bool   `json:"overwrite"`
	Contents   struct {
		Source string `json:"source"`
	} `json:"contents"`
}

func (i Ignition) encode(p payload, _ diag.Report) (document, error) {
	var config ignitionConfig
	config.Ignition.Version = i.Version + ".0"
	var filesystem string
	if i.Version == Ignition2 {
		filesystem = "root"
	}
	var files []file
	config.Systemd, files = splitUnits(p.files, p.enabled, p.masked)
	if err := config.Systemd.check(); err != nil {
		return document{}, err
	}
	for _, f := range files {
		entry := ignitionFile{Filesystem: filesystem, Path: f.path, Mode: uint32(f.mode), Overwrite: true}
		entry.Contents.Source = dataURL(f.content)
		config.Storage.Files = append(config.Storage.Files, entry)
	}
	content, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return document{}, err
	}
	content = append(content, '\n')
	size := footprint{total: len(content), parts: partsOf(p.files, dataURLSize)}
	return document{content: content, customData: size}, nil
}
