package teleport

import (
	"bytes"
	"cmp"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// file is the part of teleport.yaml that a node needs. Teleport refuses any key that it does not know.
type file struct {
	Version  string     `yaml:"version"`
	Teleport instance   `yaml:"teleport"`
	Auth     service    `yaml:"auth_service"`
	Proxy    service    `yaml:"proxy_service"`
	SSH      sshService `yaml:"ssh_service"`
}

type instance struct {
	DataDir     string     `yaml:"data_dir"`
	ProxyServer string     `yaml:"proxy_server"`
	JoinParams  joinParams `yaml:"join_params"`
	CAPin       []string   `yaml:"ca_pin,omitempty"`
}

type joinParams struct {
	Method string `yaml:"method"`
	// TokenName is read as a file when it is an absolute path.
	TokenName string      `yaml:"token_name"`
	Azure     azureParams `yaml:"azure,omitempty"`
}

type azureParams struct {
	ClientID string `yaml:"client_id"`
}

// service is written even when it is off, because Teleport runs whatever is not switched off.
type service struct {
	Enabled bool `yaml:"enabled"`
}

type sshService struct {
	Enabled  bool      `yaml:"enabled"`
	Labels   labels    `yaml:"labels,omitempty"`
	Commands []command `yaml:"commands,omitempty"`
}

// command is a dynamic label. It runs without a shell.
type command struct {
	Name    string   `yaml:"name"`
	Command []string `yaml:"command,flow"`
	Period  string   `yaml:"period"`
}

func (c Config) encode(in feature.Input, r diag.Report) ([]byte, error) {
	join := joinParams{Method: cmp.Or(c.JoinMethod, methodToken), TokenName: paths.TeleportToken}
	if join.Method == methodAzure {
		join.TokenName = c.TokenName
		join.Azure.ClientID = c.AzureClientID
	}
	static := c.staticLabels(in, r)
	content := bytes.NewBufferString(desired.Header)
	encoder := yaml.NewEncoder(content)
	encoder.SetIndent(2)
	err := encoder.Encode(file{
		Version:  "v3",
		Teleport: instance{DataDir: dataDir, ProxyServer: c.ProxyServer, JoinParams: join, CAPin: c.CAPin},
		SSH:      sshService{Enabled: true, Labels: static, Commands: dynamicLabels(in.Node, static)},
	})
	if err == nil {
		err = encoder.Close()
	}
	return content.Bytes(), err
}
