package azure

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const cacheFile = paths.StateDir + "/azure.json"

// cache serves runs that cannot ask the metadata service. It holds Teleport's labels ready made, because
// teleport-init does not read the azure section.
type cache struct {
	Metadata       *facts.Azure      `json:"metadata"`
	TeleportLabels map[string]string `json:"teleportLabels,omitempty"`
}

// Cached returns what the last run stored, or nothing when the file is missing or damaged.
func Cached(f facts.Facts) (m *facts.Azure, teleportLabels map[string]string) {
	var stored cache
	if content, ok := f.File(cacheFile); !ok || json.Unmarshal(content, &stored) != nil {
		return nil, nil
	}
	return stored.Metadata, stored.TeleportLabels
}

func (c *Config) cache(m *facts.Azure) desired.File {
	_, labels := c.Labels(m)
	content, _ := json.MarshalIndent(cache{c.selected(m), labels}, "", "  ") // strings always encode
	return desired.File{Path: cacheFile, Mode: 0o600, Content: append(content, '\n')}
}

// selected leaves out what no label uses, so that another tag neither lands on disk nor counts as a change.
func (c *Config) selected(m *facts.Azure) *facts.Azure {
	node, teleport := c.targets()
	a, b := node.selection, teleport.selection
	kept := &facts.Azure{Tags: map[string]string{}}
	if on(a.Size) || on(b.Size) {
		kept.VMSize = m.VMSize
	}
	if on(a.Zone) || on(b.Zone) {
		kept.Location = m.Location
		kept.Zone = m.Zone
	}
	if on(a.Priority) || on(b.Priority) {
		kept.Priority = m.Priority
	}
	tags := foldTags(m)
	for _, name := range slices.Concat(a.Tags, b.Tags) {
		if value, ok := tags[strings.ToLower(name)]; ok {
			kept.Tags[strings.ToLower(name)] = value
		}
	}
	return kept
}
