package delivery

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// payload is what must be on a VM before its first boot, whatever the format. Its lists are sorted, so
// the order in which features run does not show in the output.
type payload struct {
	in      Input
	files   []file
	enabled []string
	masked  []string
}

type file struct {
	path    string
	mode    fs.FileMode
	content []byte
}

func newPayload(in Input) (payload, error) {
	p := payload{in: in, files: []file{{paths.Config, 0o600, in.Config}}}
	for _, state := range in.States {
		p.addDelivered(state)
	}
	if err := p.addFetch(); err != nil {
		return payload{}, err
	}
	if err := p.addEmbeddedSecrets(); err != nil {
		return payload{}, err
	}
	slices.SortStableFunc(p.files, func(a, b file) int { return cmp.Compare(a.path, b.path) })
	p.enabled, p.masked = sortedSet(p.enabled), sortedSet(p.masked)
	return p, checkPaths(p.paths())
}

func (p *payload) addDelivered(state desired.State) {
	for _, f := range state.Files {
		if f.Deliver {
			p.add(f)
		}
	}
	for _, u := range state.Units {
		switch {
		case !u.Deliver:
		case u.Masked:
			p.masked = append(p.masked, u.Name)
		case u.WantedBy != "":
			p.enabled = append(p.enabled, u.Name)
		}
	}
}

func (p *payload) add(f desired.File) {
	p.files = append(p.files, file{f.Path, f.Mode.Perm(), f.Content})
}

// paths lists everything that the payload creates, the links of masked units included.
func (p *payload) paths() []string {
	var all []string
	for _, f := range p.files {
		all = append(all, f.path)
	}
	for _, name := range p.masked {
		all = append(all, desired.UnitDir+"/"+name)
	}
	return all
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
