package kubeadmspec

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func (s *Spec) additionalText() *yamledit.Node {
	return s.Node.Get("ignition", "containerLinuxConfig", "additionalConfig")
}

// parseAdditional parses the Container Linux Config that Cluster API appends to its own.
func (s *Spec) parseAdditional() diag.Problems {
	text := s.additionalText()
	if !s.Ignition || text.Text() == "" {
		return nil
	}
	doc, p := yamledit.Parse([]byte(text.Text()), text.Line+1)
	if p != nil {
		p.Message = "additionalConfig: " + p.Message
		return diag.Problems{*p}
	}
	s.additional = doc
	return nil
}

func (s *Spec) readAdditional(root *yamledit.Node) {
	storage := root.Get("storage")
	for _, entry := range storage.Items("files") {
		f := File{Node: entry, Path: entry.Text("path"), Executable: isExecutable(entry.Text("mode"))}
		if inline := entry.Get("contents", "inline"); inline != nil {
			f.Content, f.Known = []byte(inline.Text()), true
		}
		s.Files = append(s.Files, f)
	}
	for _, entry := range storage.Items("links") {
		s.Links = append(s.Links, Path{entry, entry.Text("path")})
	}
	for _, entry := range storage.Items("directories") {
		s.Dirs = append(s.Dirs, Path{entry, strings.TrimSuffix(entry.Text("path"), "/")})
	}
	for _, entry := range storage.Items("disks") {
		s.Disks = append(s.Disks, Disk{Node: entry, Device: entry.Text("device")})
	}
	for _, entry := range storage.Items("filesystems") {
		s.Disks = append(s.Disks, Disk{Node: entry, Device: entry.Text("mount", "device"), Label: entry.Text("mount", "label")})
	}
	for _, entry := range storage.Items("raid") {
		array := Array{Node: entry, Name: entry.Text("name")}
		for _, member := range entry.Items("devices") {
			array.Members = append(array.Members, member.Text())
		}
		s.Arrays = append(s.Arrays, array)
	}
	for _, entry := range root.Items("systemd", "units") {
		s.readUnit(entry)
	}
}

func (s *Spec) readUnit(entry *yamledit.Node) {
	name := entry.Text("name")
	enabled := entry.Text("enabled")
	if entry.Text("enable") == "true" { // the older spelling
		enabled = "true"
	}
	s.Units = append(s.Units, Unit{Node: entry, Name: name, Enabled: enabled, Mask: entry.Text("mask")})
	add := func(node *yamledit.Node, file string) {
		if text := node.Text("contents"); text != "" {
			s.Files = append(s.Files, File{Node: node, Path: desired.UnitDir + "/" + file, Content: []byte(text), Known: true, Unit: name})
		}
	}
	add(entry, name)
	for _, dropIn := range entry.Items("dropins") {
		add(dropIn, name+".d/"+dropIn.Text("name"))
	}
}

func (s *Spec) saveAdditional() error {
	if s.additional == nil || !s.additional.Root.Changed() {
		return nil
	}
	text := s.additionalText()
	if IsEmpty(s.additional.Root) {
		s.prune(text)
		return nil
	}
	edited, err := s.additional.Bytes()
	if err != nil {
		return err
	}
	// The block's header decides how its text ends.
	ending := text.Text()[len(strings.TrimRight(text.Text(), "\n")):]
	text.SetText(strings.TrimRight(string(edited), "\n") + ending)
	return nil
}
