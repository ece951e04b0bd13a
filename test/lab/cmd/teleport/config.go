package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// config is the part of Teleport's file that a node uses. Any other key is an error.
type config struct {
	Version  string `yaml:"version"`
	Teleport struct {
		NodeName    string    `yaml:"nodename"`
		DataDir     string    `yaml:"data_dir"`
		ProxyServer string    `yaml:"proxy_server"`
		AuthServer  string    `yaml:"auth_server"`
		CAPin       yaml.Node `yaml:"ca_pin"` // one pin or a list
		AdvertiseIP string    `yaml:"advertise_ip"`
		DiagAddr    string    `yaml:"diag_addr"`
		JoinParams  struct {
			Method    string `yaml:"method"`
			TokenName string `yaml:"token_name"`
			Azure     struct {
				ClientID string `yaml:"client_id"`
			} `yaml:"azure"`
		} `yaml:"join_params"`
		Log struct {
			Output   string `yaml:"output"`
			Severity string `yaml:"severity"`
			Format   struct {
				Output string `yaml:"output"`
			} `yaml:"format"`
		} `yaml:"log"`
	} `yaml:"teleport"`
	Auth  service `yaml:"auth_service"`
	Proxy service `yaml:"proxy_service"`
	SSH   struct {
		service  `yaml:",inline"`
		Labels   map[string]string `yaml:"labels"`
		Commands []struct {
			Name    string   `yaml:"name"`
			Command []string `yaml:"command"`
			Period  string   `yaml:"period"`
		} `yaml:"commands"`
	} `yaml:"ssh_service"`
}

type service struct {
	Enabled string `yaml:"enabled"`
}

// enabled follows Teleport, where a service is on unless it is switched off.
func (s service) enabled() bool {
	return s.Enabled != "false" && s.Enabled != "no" && s.Enabled != "off"
}

func load(path string) (*config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var c config
	return &c, decoder.Decode(&c)
}

// conflict reports what Teleport finds only at start, and "configure --test" misses.
func (c *config) conflict() error {
	switch {
	case c.Version != "v3":
		return errors.New("version must be v3")
	case (c.Teleport.ProxyServer == "") == (c.Teleport.AuthServer == ""):
		return errors.New("set exactly one of proxy_server and auth_server")
	case c.Auth.enabled() || c.Proxy.enabled():
		return errors.New("a node must switch off auth_service and proxy_service")
	}
	return nil
}

// token returns the join token: the content of an absolute path, or else the name itself.
func (c *config) token() (string, error) {
	name := c.Teleport.JoinParams.TokenName
	if !filepath.IsAbs(name) {
		return name, nil
	}
	data, err := os.ReadFile(name)
	return strings.TrimSpace(string(data)), err
}
