package delivery

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_3"
	"github.com/flatcar/ignition/config/v2_3"
	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// vm is what a provisioner would make of a document.
type vm struct {
	Files           map[string]vmFile
	Enabled, Masked []string
}

type vmFile struct {
	Mode    fs.FileMode
	Content string
}

type builder struct {
	t tester
	vm
}

func provision(t tester, format Format, out []byte) vm {
	t.Helper()
	b := builder{t, vm{Files: map[string]vmFile{}}}
	switch format := format.(type) {
	case Ignition:
		if format.Version == Ignition2 {
			b.ignition2(out)
		} else {
			b.ignition3(out)
		}
	case Butane:
		b.butane(out)
	case CloudInit:
		b.cloudInit(out)
	case ClusterAPI:
		b.clusterAPI(out)
	}
	for n := 1; b.Files[paths.Config+partSuffix+strconv.Itoa(n)] != (vmFile{}); n++ {
		part := b.Files[paths.Config+partSuffix+strconv.Itoa(n)]
		if !slices.Contains(b.Enabled, joinUnitName) {
			t.Fatalf("nothing joins the config's parts")
		}
		b.Files[paths.Config] = vmFile{part.Mode, b.Files[paths.Config].Content + part.Content}
	}
	return b.vm
}

func (b *builder) ignition2(out []byte) {
	config, report, err := v2_3.Parse(out)
	if err != nil || len(report.Entries) > 0 {
		b.t.Fatalf("Ignition 2.3: %v: %s", err, report)
	}
	for _, f := range config.Storage.Files {
		b.write(f.Path, fs.FileMode(*f.Mode), b.fromURL(f.Contents.Source))
	}
	for _, u := range config.Systemd.Units {
		converted := unit{Name: u.Name, Enabled: value(u.Enabled), Mask: u.Mask, Contents: u.Contents}
		for _, d := range u.Dropins {
			converted.Dropins = append(converted.Dropins, dropin{d.Name, d.Contents})
		}
		b.units(converted)
	}
}

func (b *builder) ignition3(out []byte) {
	config, report, err := v3_3.Parse(out)
	if err != nil || len(report.Entries) > 0 {
		b.t.Fatalf("Ignition 3.3: %v: %s", err, report)
	}
	for _, f := range config.Storage.Files {
		if !value(f.Overwrite) {
			b.t.Fatalf("%s would stop the boot of an image that has the file", f.Path)
		}
		b.write(f.Path, fs.FileMode(*f.Mode), b.fromURL(*f.Contents.Source))
	}
	for _, u := range config.Systemd.Units {
		converted := unit{Name: u.Name, Enabled: value(u.Enabled), Mask: value(u.Mask), Contents: value(u.Contents)}
		for _, d := range u.Dropins {
			converted.Dropins = append(converted.Dropins, dropin{d.Name, *d.Contents})
		}
		b.units(converted)
	}
}

func (b *builder) butane(out []byte) {
	config := decodeYAML[ignitionConfig](b.t, out)
	for _, f := range config.Storage.Files {
		if f.Contents.Source != "" {
			f.Contents.Inline = b.fromURL(f.Contents.Source)
		}
		b.write(f.Path, fs.FileMode(f.Mode), f.Contents.Inline)
	}
	b.units(config.Systemd.Units...)
}

func (b *builder) cloudInit(out []byte) {
	config := decodeYAML[cloudConfig](b.t, out)
	for _, f := range config.WriteFiles {
		b.writeEncoded(f.Path, f.Permissions, f.Encoding, f.Content)
	}
	b.run(config.RunCmd)
	for _, u := range config.CoreOS.Units {
		b.units(unit{Name: u.Name, Enabled: u.Enable, Mask: u.Mask})
	}
}

func (b *builder) clusterAPI(out []byte) {
	config := kubeadmConfigOf(b.t, out)
	for _, f := range config.Files {
		if f.ContentFrom.Secret.Name != "" {
			continue
		}
		// Cluster API does not encode content: it indents it under "content: |".
		pasted := "content: |\n  " + strings.ReplaceAll(f.Content, "\n", "\n  ") + "\nnext: key\n"
		b.writeEncoded(f.Path, f.Permissions, f.Encoding, decodeYAML[map[string]string](b.t, []byte(pasted))["content"])
	}
	b.run(config.PreKubeadmCommands)
	if text := config.Ignition.ContainerLinuxConfig.AdditionalConfig; text != "" {
		clc := decodeYAML[containerLinuxConfig](b.t, []byte(text))
		for _, f := range clc.Storage.Files {
			b.write(f.Path, fs.FileMode(f.Mode), b.fromURL(f.Contents.Remote.URL))
		}
		b.units(clc.Systemd.Units...)
	}
}

func kubeadmConfigOf(t tester, out []byte) *kubeadmConfig {
	object := decodeYAML[capiObject](t, out)
	if object.Kind == "KubeadmControlPlane" {
		return object.Spec.KubeadmConfigSpec
	}
	return object.Spec.Template.Spec.Config
}

func (b *builder) run(commands []string) {
	for _, command := range commands {
		if names, ok := strings.CutPrefix(command, "systemctl enable --no-reload "); ok {
			b.Enabled = strings.Fields(names)
		}
		if names, ok := strings.CutPrefix(command, "systemctl mask --no-reload "); ok {
			b.Masked = strings.Fields(names)
		}
	}
}

func (b *builder) units(units ...unit) {
	for _, u := range units {
		if u.Contents != "" {
			b.write(desired.UnitDir+"/"+u.Name, 0o644, u.Contents)
		}
		for _, d := range u.Dropins {
			b.write(desired.UnitDir+"/"+u.Name+".d/"+d.Name, 0o644, d.Contents)
		}
		if u.Enabled {
			b.Enabled = append(b.Enabled, u.Name)
		}
		if u.Mask {
			b.Masked = append(b.Masked, u.Name)
		}
	}
	slices.Sort(b.Enabled)
}

func (b *builder) writeEncoded(path, permissions, encoding, content string) {
	mode, err := strconv.ParseUint(permissions, 8, 32)
	if err != nil {
		b.t.Fatalf("%s: %v", path, err)
	}
	if encoding == "base64" {
		content = b.fromURL("data:;base64," + content)
	}
	b.write(path, fs.FileMode(mode), content)
}

func (b *builder) write(path string, mode fs.FileMode, content string) {
	if _, exists := b.Files[path]; exists {
		b.t.Fatalf("%s is written twice", path)
	}
	b.Files[path] = vmFile{mode, content}
}

func (b *builder) fromURL(url string) string {
	content, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(url, "data:;base64,"))
	if err != nil {
		b.t.Fatalf("%s: %v", url, err)
	}
	return string(content)
}

func decodeYAML[T any](t tester, data []byte) T {
	var v T
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in\n%s", err, data)
	}
	return v
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
