package agent

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// readSecrets resolves the secret files of the sections named, or of all.
func (a *Agent) readSecrets(in *input, earlier []state.Override, fresh []state.Source, sections ...string) {
	rollout := in.rollout
	if rollout == nil {
		rollout = a.rollout()
	}
	in.stored.SecretsRevision = rollout.SecretsRevision
	seen := map[string]bool{}
	in.ResolveSecrets(func(name string) ([]byte, error) {
		data, override, err := a.secretFile(name, rollout, earlier, fresh)
		if err == nil && !seen[name] {
			in.stored.SecretFiles = append(in.stored.SecretFiles, state.Source{Name: name, Data: data})
			if override != nil {
				in.stored.Overrides = append(in.stored.Overrides, *override)
			}
		}
		seen[name] = true
		return data, err
	}, sections...)
	// A value outlasts its use. Otherwise the old one in its file would return with the setting that names it.
	for _, o := range earlier {
		if _, override, _ := a.secretFile(o.Name, rollout, earlier, nil); override != nil && !seen[o.Name] {
			in.stored.Overrides = append(in.stored.Overrides, *override)
		}
	}
	slices.SortFunc(in.stored.Overrides, func(a, b state.Override) int { return strings.Compare(a.Name, b.Name) })
	if in.Parsed {
		in.stored.Hash = in.Hash()
		in.stored.Fingerprint = in.Fingerprint()
	}
}

// secretFile reads a secret file. It is overridden by a new value from the command line, or by an earlier one
// while the file still holds what it held then. The override is nil if there is none.
func (a *Agent) secretFile(name string, rollout *config.Rollout, earlier []state.Override, fresh []state.Source) ([]byte, *state.Override, error) {
	data, err := a.Root.ReadFile(name)
	if i := slices.IndexFunc(rollout.SecretFiles, func(s config.Source) bool { return s.Name == name }); i >= 0 {
		data, err = rollout.SecretFiles[i].Data, nil
	}
	override := state.Override{Replaces: state.Sum(data)}
	if i := slices.IndexFunc(fresh, func(s state.Source) bool { return s.Name == name }); i >= 0 {
		override.Source = fresh[i]
	} else if i := slices.IndexFunc(earlier, func(o state.Override) bool { return o.Name == name }); i >= 0 {
		// A file that is empty or missing may be in the middle of being rewritten.
		if len(data) == 0 || earlier[i].Replaces == override.Replaces {
			override = earlier[i]
		}
	}
	if override.Name == "" || bytes.Equal(override.Data, data) {
		return data, nil, err
	}
	return override.Data, &override, nil
}

// rollout is empty on a node that has none. Reading the config reports a damaged one.
func (a *Agent) rollout() *config.Rollout {
	rollout, _ := config.ReadRollout(a.Root)
	return cmp.Or(rollout, new(config.Rollout))
}

// checkOverrides refuses a new value for a file that the config does not use.
func checkOverrides(in *input, fresh []state.Source) error {
	for _, s := range fresh {
		if files := in.SecretFiles(); in.Parsed && !slices.Contains(files, s.Name) {
			return fault.New(fault.Usage, "--set-secret: the config has no secret in %s; its secret files are [%s]", s.Name, strings.Join(files, ", "))
		}
	}
	return nil
}
