package takeover

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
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
		overlap.MoveTo, overlap.Loss = s.Moves[f.Path], s.lostSecret(f, file.Secret.File)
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

// findEarlyUsers finds what stays in the object and may run before nodeagent has written a file or unit that it names.
func (s *search) findEarlyUsers() {
	check := func(node *yamledit.Node, what, text, hint string) {
		for _, name := range slices.Sorted(maps.Keys(s.custom)) {
			if shell.Mentions(text, name) || path.Dir(name) == desired.UnitDir && shell.Mentions(text, path.Base(name)) {
				s.add(Overlap{
					Node: node, What: what, Why: "on the first boot it may run before nodeagent has written " + name,
					Hint: hint, Conflict: true, Mixed: true, Guess: true,
				})
				return
			}
		}
	}
	for _, c := range s.spec.Commands {
		if c.List != kubeadmspec.PostKey && (!s.spec.Ignition || c.List != kubeadmspec.PreKey) {
			check(c.Node, describeCommand(c), c.Text, "make it a unit of the config, or keep that file in the manifests")
		}
	}
	for _, f := range s.spec.Files {
		if _, isOurs := s.custom[f.Path]; isOurs || !paths.Within(f.Path, desired.UnitDir) {
			continue
		}
		if needs, waits := needsOf(f); !waits {
			check(f.Node, describe(f), needs, "move it to the config's units, or order it after "+desired.Nodeagent)
		}
	}
}

// needsOf returns the text in which a unit names what it cannot do without, and whether it waits for nodeagent.
func needsOf(f kubeadmspec.File) (needs string, waits bool) {
	later := []string{desired.Nodeagent, desired.Containerd, desired.Kubelet, paths.KubeadmUnit}
	waits = slices.Contains(later, unitconf.UnitOf(f.Path))
	for _, o := range unitfile.Parse(f.Content) {
		switch {
		case o.Name == "After":
			waits = waits || slices.ContainsFunc(strings.Fields(o.Value), func(name string) bool { return slices.Contains(later, name) })
		case o.Section != "Unit" && o.Section != "Install", o.Name == "Requires", o.Name == "BindsTo":
			needs += o.Value + "\n"
		}
	}
	return needs, waits
}
