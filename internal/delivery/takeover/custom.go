package takeover

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeCustomFile is for a path that the config's files or units have too. Even an equal file conflicts: it would
// come back whenever the config dropped it.
func (s *search) judgeCustomFile(f kubeadmspec.File) Overlap {
	ours := s.custom[f.Path]
	overlap := Overlap{Why: "the config's units have it", Conflict: true}
	file, isFile := s.loaded.Config.Files[f.Path]
	if file.Secret.File != "" {
		overlap.MoveTo = s.Moves[f.Path]
		overlap.Loss = s.lostSecret(f, file.Secret.File)
	} else {
		overlap.Loss = s.lostContent(f, ours.Content)
	}
	if !isFile {
		return overlap
	}
	overlap.Why = "the config's files have it"
	if mode, ok := f.Mode(); ok && mode != ours.Mode {
		overlap.Loss = overlap.Loss.plus(change("its mode"))
	}
	if spellOwner(f.Owner()) != spellOwner(file.Owner) {
		overlap.Loss = overlap.Loss.plus(change("its owner"))
	}
	if f.Node.Text("append") == "true" {
		overlap.Loss = overlap.Loss.plus(lose("the text that it was appended to"))
	}
	return overlap
}

func spellOwner(owner string) string {
	user, group, _ := strings.Cut(owner, ":")
	spell := func(name string) string {
		if name == "root" {
			return "0"
		}
		return cmp.Or(name, "0")
	}
	return spell(user) + ":" + spell(group)
}

func (s *search) lostContent(f kubeadmspec.File, ours []byte) (loss Loss) {
	if !f.Known {
		return lose(unseen)
	}
	theirs := f.Content
	if s.Substituted && f.Secret == "" && f.Node.Text("encoding") == "" {
		if bytes.Contains(bytes.ReplaceAll(theirs, []byte("$$"), nil), []byte("${")) {
			loss = lose("the values of its variables, which nothing fills in inside the config")
		}
		theirs = bytes.ReplaceAll(theirs, []byte("$$"), []byte("$"))
	}
	switch {
	case bytes.Equal(bytes.TrimRight(theirs, "\n"), bytes.TrimRight(ours, "\n")): // Cluster API adds a line end
		return loss
	case paths.Within(f.Path, desired.UnitDir):
		return loss.plus(allOptions(theirs).minus(allOptions(ours)))
	}
	return loss.plus(change("its content"))
}

// allOptions joins the values of an option that is repeated.
func allOptions(content []byte) settings {
	all := settings{}
	for _, o := range unitfile.Parse(content) {
		all[o.Name] += strconv.Quote(o.Value)
	}
	return all
}

// judgeCustomUnit takes an entry's text and switches, but leaves those of its drop-ins that the config lacks.
func (s *search) judgeCustomUnit(u kubeadmspec.Unit) {
	ours := s.loaded.Config.Units[u.Name]
	if ours.Content == nil && ours.Enabled == nil {
		return
	}
	enabled := ours.Enabled != nil && *ours.Enabled
	var parts []Overlap
	add := func(key, what string, loss Loss) {
		parts = append(parts, Overlap{Node: u.Node.Get(key), What: what + u.Name, Why: "the config's units have it", Conflict: true, Loss: loss})
	}
	text := u.Node.Text("contents")
	if text != "" && ours.Content != nil {
		add("contents", "the unit ", s.lostContent(kubeadmspec.File{
			Path: desired.UnitDir + "/" + u.Name, Content: []byte(text), Known: true,
		}, []byte(*ours.Content)))
	}
	for _, key := range []string{"enabled", "enable"} {
		var loss Loss
		// Without an [Install] section, enabling has done nothing.
		if enabled != (u.Enabled == "true") && (text == "" || strings.Contains(text, "[Install]")) {
			loss = change("whether it is enabled")
		}
		if u.Node.Get(key) != nil {
			add(key, "the switch of ", loss)
		}
	}
	if u.Mask == "true" && (ours.Content != nil || enabled) {
		add("mask", "the mask of ", lose("the mask"))
	}

	isPart := func(n *yamledit.Node) bool {
		return slices.ContainsFunc(parts, func(p Overlap) bool { return p.Node == n })
	}
	stays := slices.ContainsFunc(u.Node.Items("dropins"), func(n *yamledit.Node) bool { return !s.isGone(n) }) ||
		text != "" && !isPart(u.Node.Get("contents")) || u.Mask == "true" && !isPart(u.Node.Get("mask"))
	if whole, ok := combine(parts); ok && !stays {
		whole.Node, whole.What = u.Node, "the unit "+u.Name
		parts = []Overlap{whole}
	}
	for _, part := range parts {
		s.add(part)
	}
}
