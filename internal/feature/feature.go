// Package feature defines what a feature is given.
//
// A feature is a pure package that owns one config section. Its Config has up to three methods:
//
//	Needs() facts.Needs                                         // only if it looks at others' files
//	Share(in *feature.Input)                                    // only if other features use a value of its own
//	Render(in feature.Input, out *desired.State, r diag.Report) // validates and renders in one pass
//
// The report points at the feature's own section. Render reports every problem that it can find, also
// when facts or secrets are unknown, and never panics on a bad config. Its output is ignored after an
// error, and is the same for the same input.
package feature

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Input is what a feature may know beyond its own section.
type Input struct {
	Profile spec.Profile
	Cluster spec.Cluster
	Node    spec.Node
	Facts   facts.Facts

	// Lenient is set for a stored config, which a joined node must be able to run on. A setting that no longer
	// fits the machine is then left out with a warning, instead of being refused.
	Lenient bool
	// Sysctls are those of hardening.sysctls, as they are written there.
	Sysctls map[string]string
	// HugePages and SwapBytes are what the machine will have after the change.
	HugePages []Pool
	SwapBytes int64
	// SandboxImage is containerd's pause image.
	SandboxImage string
	// Endpoints returns where containerd pulls from, for the registries that have an entry. It is nil where
	// containerd's section is not at hand.
	Endpoints func() []registry.Endpoint
	// Proxy is the environment for programs that go through the proxy; empty without one.
	Proxy []envfile.Var
	// LabelsInPlace is set where the node keeps its Node's labels up to date.
	LabelsInPlace bool
	// NodeLabels and TeleportLabels come from Azure's metadata. Configured labels win over them.
	NodeLabels, TeleportLabels map[string]string
}

// Pool is the huge pages of one size.
type Pool struct {
	PageBytes, Pages int64
	// AskedAt is nil for a pool that the config leaves as it is. Key is its kernel setting, if memory.hugePages makes one.
	AskedAt diag.Path
	Key     string
}

// Bytes returns the memory in the pool.
func (p Pool) Bytes() int64 { return p.Pages * p.PageBytes }

// Sysctl returns the last of the Sysctls that is one of these keys, as the config spells it, and its number.
func (in Input) Sysctl(keys ...string) (spelling string, value int64) {
	for _, key := range slices.Sorted(maps.Keys(in.Sysctls)) {
		// The kernel reads the first word, and 0x10 and 010 as C does. Hardening reports other values.
		word, _, _ := strings.Cut(charset.Collapse(in.Sysctls[key]), " ")
		if n, err := strconv.ParseUint(word, 0, 63); err == nil && slices.Contains(keys, sysctlconf.Canonical(key)) {
			spelling, value = key, int64(n)
		}
	}
	return spelling, value
}
