package agent

import (
	"context"
	"io/fs"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// input is a loaded config with what is needed to load it again.
type input struct {
	*config.Loaded
	// stored has the files that could be read, also when others could not.
	stored state.Inputs
	// fromState is set for the config of a generation, which is compiled leniently.
	fromState bool
	// unread is set when a file could not be read, and abandoned when the run ended while waiting for one.
	unread    bool
	abandoned error
	// rollout is set for one that is not on the node yet.
	rollout *config.Rollout
}

// readConfig reads the files named, or those in the default place. No secret file is read yet.
func (a *Agent) readConfig(paths []string) *input {
	sources, problems := config.Sources(a.Root, paths, a.Stdin)
	in := &input{Loaded: new(config.Loaded), unread: len(problems.Errors()) > 0}
	if !in.unread {
		in.Loaded = config.Load(sources)
	}
	in.Problems = append(problems, in.Problems...)
	for _, s := range sources {
		in.stored.Sources = append(in.stored.Sources, state.Source(s))
	}
	return in
}

// readGiven is readConfig for the paths on the command line, which may be pipes that never end.
func (a *Agent) readGiven(ctx context.Context) *input {
	if len(a.ConfigPaths) == 0 {
		return a.readConfig(nil)
	}
	var in *input
	if wait.OrAbandon(ctx, func() error { in = a.readConfig(a.ConfigPaths); return nil }) == nil {
		return in
	}
	problems := diag.Problems{{Severity: diag.Error, Message: "the config has not been read to its end"}}
	err := fault.FromContext(ctx, "reading "+strings.Join(a.ConfigPaths, ", "))
	return &input{Loaded: &config.Loaded{Problems: problems}, unread: true, abandoned: err}
}

// reload loads stored files again, with no secret read yet.
func reload(stored state.Inputs) *input {
	var sources []config.Source
	for _, s := range stored.Sources {
		sources = append(sources, config.Source(s))
	}
	return &input{Loaded: config.Load(sources), stored: state.Inputs{Sources: stored.Sources}}
}

// hashOf returns the hash of a generation's config. The stored one may be an earlier release's, which took
// other text for a secret.
func hashOf(stored state.Inputs) string {
	if in := reload(stored); in.Parsed {
		return in.Hash()
	}
	return stored.Hash
}

// loadStored loads a generation's config as it was applied.
func loadStored(stored state.Inputs) *input {
	in := reload(stored)
	files := make(map[string][]byte, len(stored.SecretFiles))
	for _, f := range stored.SecretFiles {
		files[f.Name] = f.Data
	}
	in.ResolveSecrets(func(name string) ([]byte, error) {
		if data, ok := files[name]; ok {
			return data, nil
		}
		return nil, fs.ErrNotExist
	})
	in.stored = stored
	if in.Parsed {
		in.stored.Hash = in.Hash() // see hashOf
	}
	in.fromState = true
	return in
}

// hold describes the config in the default place, which is the one that a boot would apply.
func (a *Agent) hold() state.Hold {
	var h state.Hold
	if in := a.readConfig(nil); in.Parsed {
		a.readSecrets(in, nil, nil)
		h.Fingerprint = in.stored.Fingerprint
		h.TeleportFingerprint = in.Fingerprint(pipeline.TeleportSections()...)
	}
	return h
}

// holds reports whether the config in the default place is still the one that was rolled back.
func (a *Agent) holds(h *state.Hold) bool { return a.hold().Fingerprint == h.Fingerprint }
