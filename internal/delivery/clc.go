package delivery

import (
	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// containerLinuxConfig is the language of Cluster API's additionalConfig.
type containerLinuxConfig struct {
	Systemd unitList `yaml:"systemd"`
	Storage struct {
		Files []clcFile `yaml:"files"`
	} `yaml:"storage,omitempty"`
}

type clcFile struct {
	Path     string `yaml:"path"`
	Mode     octal  `yaml:"mode"`
	Contents struct {
		Remote struct {
			URL string `yaml:"url"`
		} `yaml:"remote"`
	} `yaml:"contents"`
}

// additionalConfig holds what a KubeadmConfig has no field for: enabling, masking, and files that are
// too large for its list.
func additionalConfig(p payload, oversized []file, r diag.Report) (string, error) {
	var config containerLinuxConfig
	config.Systemd, _ = splitUnits(nil, p.enabled, p.masked)
	if err := config.Systemd.check(); err != nil {
		return "", err
	}
	for _, f := range oversized {
		entry := clcFile{Path: f.path, Mode: octal(f.mode)}
		entry.Contents.Remote.URL = dataURL(f.content)
		config.Storage.Files = append(config.Storage.Files, entry)
	}
	content, err := encodeYAML("", config)
	if err != nil {
		return "", err
	}
	parts := customdata.Largest(partsOf(oversized, dataURLSize))
	switch size := len(content); {
	case size > maxAdditionalConfig:
		return "", refuse(fault.TooLarge, customdata.ShrinkHint, "additionalConfig takes %d bytes, and Cluster API allows %d (%d in 1.10.0 to 1.10.2); largest: %s",
			size, maxAdditionalConfig, oldMaxAdditionalConfig, parts)
	case size > oldMaxAdditionalConfig:
		r.Warnf("additionalConfig takes %d bytes, and Cluster API 1.10.0 to 1.10.2 allows %d; largest: %s",
			size, oldMaxAdditionalConfig, parts).Hintf("%s", customdata.ShrinkHint)
	}
	return string(content), nil
}
