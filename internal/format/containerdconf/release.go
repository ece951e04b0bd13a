package containerdconf

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// releases is written by test/tools/containerd-tables, from containerd's own types.
//
//go:embed releases
var releases embed.FS

// The CRI plugin has one table in config version 2. Version 3 moves most of it to two others.
const (
	CRI        = "io.containerd.grpc.v1.cri"
	CRIImages  = "io.containerd.cri.v1.images"
	CRIRuntime = "io.containerd.cri.v1.runtime"
)

// IsCRI reports whether a plugin is a part of CRI.
func IsCRI(plugin string) bool { return plugin == CRI || plugin == CRIImages || plugin == CRIRuntime }

// Release is what one containerd reads.
type Release struct {
	// tables name the files of the nearest releases, oldest first.
	tables []string
}

// For returns a version's own table, or else those of its neighbours that have the same config version.
func For(v facts.Version) Release {
	switch {
	case !v.AtLeast(2, 0):
		return Release{[]string{"1.7"}}
	case !v.AtLeast(2, 3):
		return Release{[]string{"2.2"}}
	case !v.AtLeast(2, 4):
		return Release{[]string{"2.2", "2.4"}}
	}
	return Release{[]string{"2.4"}}
}

// Any has the keys of every release.
func Any() Release { return Release{[]string{"1.7", "2.2", "2.4"}} }

// BaseSpec returns the OCI spec, in JSON, from which CRI builds a container when it is given no other.
func (r Release) BaseSpec() []byte { return read(r.tables[0] + ".json") }

// Config returns the type of config.toml.
func (r Release) Config() *Type { return r.types().members["config"] }

// RuncOptions returns the type of the options that runc's shim takes.
func (r Release) RuncOptions() *Type { return r.types().members["runc"] }

func read(name string) []byte {
	content, err := releases.ReadFile("releases/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return content
}

// typesByTables keeps what has been parsed. A config without a pass-through needs none of it.
var typesByTables sync.Map

func (r Release) types() *Type {
	id := strings.Join(r.tables, " ")
	if known, ok := typesByTables.Load(id); ok {
		return known.(*Type)
	}
	root := &Type{kind: kindTable}
	for _, table := range r.tables {
		for line := range strings.Lines(string(read(table + ".txt"))) {
			if words := strings.Fields(line); words[0] != "#" {
				root.add(words[:len(words)-1], words[len(words)-1])
			}
		}
	}
	typesByTables.Store(id, root)
	return root
}

// Place returns where this release reads a setting, which for CRI may be spelt as in another config version.
func (r Release) Place(keys []string) (placed []string, ok bool) {
	config := r.Config()
	if config.At(keys...) != nil {
		return keys, true
	}
	rest, isCRI := BelowCRI(keys)
	if !isCRI {
		return nil, false
	}
	// Nothing moves between the two halves, where one name may mean two things.
	tables := [][]string{{CRI}, {CRI, "containerd"}}
	if keys[1] == CRI {
		tables = [][]string{{CRIImages}, {CRIRuntime}}
	}
	for _, table := range tables {
		if placed := slices.Concat([]string{"plugins"}, table, rest); config.At(placed...) != nil {
			return placed, true
		}
	}
	return nil, false
}

// BelowCRI returns the keys of a CRI setting without its plugin, as config version 3 has them.
func BelowCRI(keys []string) (rest []string, isCRI bool) {
	if len(keys) < 3 || keys[0] != "plugins" || !IsCRI(keys[1]) {
		return nil, false
	}
	// Version 3 has taken the images' settings out of the table containerd.
	if len(keys) == 4 && keys[2] == "containerd" && Any().Config().At("plugins", CRIImages, keys[3]) != nil {
		return keys[3:], true
	}
	return keys[2:], true
}
