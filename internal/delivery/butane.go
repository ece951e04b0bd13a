package delivery

import "github.com/nodeagent/nodeagent/internal/model/diag"

// Butane is a Butane config of the variant flatcar, which translates to Ignition 3.3.
type Butane struct{}

type butaneConfig struct {
	Variant string `yaml:"variant"`
	Version string `yaml:"version"`
	Storage struct {
		Files []butaneFile `yaml:"files"`
	} `yaml:"storage"`
	Systemd unitList `yaml:"systemd"`
}

type butaneFile struct {
	Path      string `yaml:"path"`
	Mode      octal  `yaml:"mode"`
	Overwrite bool   `yaml:"overwrite"`
	Contents  struct {
		Inline string `yaml:"inline,omitempty"`
		Source string `yaml:"source,omitempty"`
	} `yaml:"contents"`
}

func (Butane) encode(p payload, r diag.Report) (document, error) {
	config := butaneConfig{Variant: "flatcar", Version: "1.0.0"}
	var files []file
	config.Systemd, files = splitUnits(p.files, p.enabled, p.masked)
	for _, f := range files {
		entry := butaneFile{Path: f.path, Mode: octal(f.mode), Overwrite: true}
		if len(f.content) > 0 && isPlain(f.content) {
			entry.Contents.Inline = string(f.content)
		} else {
			entry.Contents.Source = dataURL(f.content)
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
