// Package kubeletconf works out the kubelet's effective config, and remembers what set each value. The
// precedence is that of cmd/kubelet/app/server.go, lowest first: the file of --config, the *.conf files below
// --config-dir, the flags.
package kubeletconf

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// Config is what the kubelet ends up with, apart from its defaults.
type Config struct {
	Settings Settings
	// MainFile is empty without --config. HasMain is false until kubeadm has written that file.
	MainFile string
	HasMain  bool
	// Files are those that were merged, in order.
	Files []string
	// Broken gives the reason for each file on which the kubelet would fail.
	Broken map[string]error
}

// Load returns the config of a kubelet that is started with these flags.
func Load(files nodefiles.Reader, flags []Flag) Config {
	main, _ := Lookup(flags, "config")
	c := Config{Settings: Settings{}, MainFile: main.Value, Broken: map[string]error{}}
	if c.MainFile != "" {
		if content, err := files.ReadFile(c.MainFile); !errors.Is(err, fs.ErrNotExist) {
			c.HasMain = true
			c.merge(c.MainFile, content, err)
		}
	}
	if dir, _ := Lookup(flags, "config-dir"); dir.Value != "" {
		names := files.Walk(dir.Value)
		slices.SortFunc(names, walkOrder)
		for _, name := range names {
			if path.Ext(name) == ".conf" {
				content, err := files.ReadFile(name)
				c.merge(name, content, err)
			}
		}
	}
	c.Settings.MergeFlags(flags)
	return c
}

func (c *Config) merge(name string, content []byte, err error) {
	if err == nil {
		err = c.Settings.Merge(name, content)
	}
	if err != nil {
		c.Broken[name] = err
		return
	}
	c.Files = append(c.Files, name)
}

// StandardFlags name kubeadm's config file and nodeagent's directory of drop-ins.
func StandardFlags() []Flag {
	return []Flag{{Flag: kubeletflags.New("config", kubeletflags.MainConfig)}, {Flag: kubeletflags.New("config-dir", kubeletflags.ConfigDir)}}
}
