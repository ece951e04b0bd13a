package delivery

import (
	"encoding/json"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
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

// Butane is a Butane config of the variant flatcar, which translates to Ignition 3.3.
type Butane struct{}

// ignitionConfig is Ignition as JSON, and Butane as YAML.
type ignitionConfig struct {
	Variant  string `json:"-" yaml:"variant"`
	Version  string `json:"-" yaml:"version"`
	Ignition struct {
		Version string `json:"version"`
	} `json:"ignition" yaml:"-"`
	Storage struct {
		Files []ignitionFile `json:"files" yaml:"files"`
	} `json:"storage" yaml:"storage"`
	Systemd unitList `json:"systemd" yaml:"systemd"`
}

type ignitionFile struct {
	Filesystem string   `json:"filesystem,omitempty" yaml:"-"` // spec 2 only
	Path       string   `json:"path" yaml:"path"`
	Mode       octal    `json:"mode" yaml:"mode"`
	Overwrite  bool     `json:"overwrite" yaml:"overwrite"`
	Contents   contents `json:"contents" yaml:"contents"`
}

type contents struct {
	Inline string `json:"-" yaml:"inline,omitempty"`
	Source string `json:"source" yaml:"source,omitempty"`
}

func (i Ignition) encode(p payload, _ diag.Report) (document, error) {
	var config ignitionConfig
	config.Ignition.Version = i.Version + ".0"
	var files []file
	config.Systemd, files = splitUnits(p.files, p.enabled, p.masked)
	for _, f := range files {
		entry := ignitionFileOf(f)
		if i.Version == Ignition2 {
			entry.Filesystem = "root"
		}
		config.Storage.Files = append(config.Storage.Files, entry)
	}
	content, _ := json.MarshalIndent(config, "", "  ") // it holds only text, numbers and booleans
	content = append(content, '\n')
	size := customdata.Size{Total: len(content), Parts: partsOf(p.files, dataURLSize)}
	return document{content: content, size: size}, config.Systemd.check()
}

func (Butane) encode(p payload, r diag.Report) (document, error) {
	config := ignitionConfig{Variant: "flatcar", Version: "1.0.0"}
	var files []file
	config.Systemd, files = splitUnits(p.files, p.enabled, p.masked)
	for _, f := range files {
		entry := ignitionFileOf(f)
		if len(f.content) > 0 && isPlain(f.content) {
			entry.Contents = contents{Inline: string(f.content)}
		}
		config.Storage.Files = append(config.Storage.Files, entry)
	}
	// The VM gets the translation, so that is what must fit.
	doc, err := Ignition{Ignition3}.encode(p, r)
	if err != nil {
		return document{}, err
	}
	doc.content, err = encodeYAML("", config)
	return doc, err
}

func ignitionFileOf(f file) ignitionFile {
	return ignitionFile{Path: f.path, Mode: octal(f.mode), Overwrite: true, Contents: contents{Source: dataURL(f.content)}}
}
