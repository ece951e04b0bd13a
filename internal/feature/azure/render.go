package azure

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Needs names the file that Cached reads, also for a nil Config: teleport-init has none.
func (*Config) Needs() facts.Needs { return facts.Needs{Read: []string{cacheFile}} }

// Share gives the other features the labels.
func (c *Config) Share(in *feature.Input) {
	in.NodeLabels, in.TeleportLabels = c.Labels(newest(in.Facts))
}

// newest returns the fresh metadata, or else what an earlier run stored.
func newest(f facts.Facts) *facts.Azure {
	if f.Azure != nil {
		return f.Azure
	}
	stored, _ := Cached(f)
	return stored
}

// Render validates the section and stores the metadata that it selects. Without fresh metadata it keeps
// what an earlier run stored.
func (c *Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	if c == nil {
		return
	}
	if c.Endpoint != "" && !isEndpoint(c.Endpoint) {
		r.At("endpoint").Errorf("this is not the address of a metadata service, which speaks plain http").
			Hintf("write it like http://127.0.0.1:8080, without a user, path or query")
	}
	m := newest(in.Facts)
	node, teleport := c.targets()
	for _, t := range []target{node, teleport} {
		t.validateTags(r.At(t.field, "tags"))
		if m != nil {
			t.warnUnusable(m, r.At(t.field))
		}
	}
	if m != nil {
		out.Files = append(out.Files, c.cache(m))
	}
}

func isEndpoint(raw string) bool {
	u, err := url.Parse(raw)
	if err != nil {
		return false
	}
	_, _, ok := netname.Split(u.Host)
	return ok && strings.TrimSuffix(raw, "/") == "http://"+u.Host
}

func (t target) validateTags(r diag.Report) {
	seen := map[string]bool{}
	for i, name := range t.selection.Tags {
		switch err := t.keyError(tagPrefix + name); {
		case name == "" || strings.Contains(name, "/"):
			r.Index(i).Errorf("%q is not the name of an Azure tag", name)
		case err != nil:
			r.Index(i).Errorf("the tag %q cannot become a label: %v", name, err).Hintf("rename the tag, or leave it out")
		case seen[strings.ToLower(name)]:
			r.Index(i).Warnf("the tag %q is listed twice", name).Hintf("Azure ignores the case of a tag's name")
		}
		seen[strings.ToLower(name)] = true
	}
}

// warnUnusable does not quote the value: people keep all sorts of things in tags.
func (t target) warnUnusable(m *facts.Azure, r diag.Report) {
	labels := t.labels(m)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if t.valueError(labels[key]) != nil {
			r.Warnf("the label %q is left out, because Azure's value for it is not a label value", key).
				Hintf("a node label's value has at most 63 letters, digits and . _ -, and starts and ends with a letter or digit")
		}
	}
}
