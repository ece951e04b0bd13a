// Package files writes the operator's own files.
package files

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Config is the files section, by path.
type Config map[string]File

// File is one file.
type File struct {
	Content *string     `json:"content,omitempty" doc:"The file's text, which plans and bundles show."`
	Secret  spec.Secret `json:"secret,omitzero" doc:"The file's content, byte for byte, which is never shown."`
	Mode    string      `json:"mode,omitempty" doc:"The permissions, in octal. Default: 0644, or 0600 for a secret."`
	Owner   string      `json:"owner,omitempty" doc:"USER or USER:GROUP, as names or numbers. Default: root."`
	Restart []string    `json:"restart,omitempty" doc:"Units to restart when the content changes, if they run. If one then fails, the change is undone."`
}

// Needs names the account files, if an owner has to be looked up in them.
func (c Config) Needs() facts.Needs {
	for _, f := range c {
		if f.Owner != "" {
			return facts.Needs{Read: slices.Concat(userFiles, groupFiles)}
		}
	}
	return facts.Needs{}
}

// Share has the other features see the machine with these files on it.
func (c Config) Share(in *feature.Input) {
	var planned []facts.File
	for name, f := range c {
		if why, _ := reserved(name); why == "" {
			planned = append(planned, facts.File{Path: name, Content: f.bytes()})
		}
	}
	in.Facts = in.Facts.With(planned...)
}

// Render validates the section and adds the files to out, which must hold the other features' files already.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	others := slices.Clone(out.Files)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if c.checkPath(name, others, r.Key(name)) {
			out.Files = append(out.Files, c[name].render(name, in.Facts, r.At(name)))
		}
	}
}

func (f File) bytes() []byte {
	if f.Content != nil {
		return []byte(*f.Content)
	}
	return f.Secret.Bytes()
}

func (f File) render(name string, machine facts.Facts, r diag.Report) desired.File {
	file := desired.File{Path: name, Mode: 0o644, Content: f.bytes(), Custom: true}
	secret := !f.Secret.IsZero()
	switch {
	case f.Content != nil && secret:
		r.At("secret").Errorf("the file has both content and a secret").Hintf("keep one; a later layer drops the other with null")
	case f.Content == nil && !secret:
		r.Errorf("the file has neither content nor a secret").Hintf(`write content: "" for an empty file`)
	case f.Secret.File == name:
		r.At("secret").Errorf("the secret is read from the file that it is written to").Hintf("deliver it under /etc/nodeagent/secrets")
	case secret:
		file.Mode = 0o600
		file.Display = []byte(desired.AllSecret)
	}
	if f.Mode != "" {
		file.Mode = parseMode(f.Mode, r.At("mode"))
		if secret && file.Mode&0o006 != 0 {
			r.At("mode").Warnf("every user of the node may open this secret").Hintf("use 0600 or 0640, with an owner")
		}
	}
	if f.Owner != "" {
		file.Owner = findOwner(f.Owner, machine, r.At("owner"))
	}
	for i, unit := range f.Restart {
		at := r.At("restart").Index(i)
		if !unitfile.CheckName(unit, at) {
			continue
		}
		if why := unitfile.NoRestart(unit); why != "" {
			at.Errorf("%s cannot be restarted: %s", unit, why).Hintf("name the service that reads the file, or none")
		}
		file.Effects = append(file.Effects, desired.Effect{Action: desired.Restart, Unit: unit})
	}
	return file
}
