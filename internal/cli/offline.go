package cli

import (
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// loadOffline loads the config given with --config, or the default one, and reads no secret file.
func (a *app) loadOffline() (*config.Loaded, error) {
	sources, problems := config.Sources(a.root, a.configPaths, a.stdin)
	if err := a.refuse(problems); err != nil {
		return nil, err
	}
	return config.Load(sources), nil
}

// compileOffline compiles that config for the machine that the flags state, and prints its problems.
func (a *app) compileOffline() (*config.Loaded, *pipeline.Result, error) {
	loaded, err := a.loadOffline()
	if err != nil {
		return nil, nil, err
	}
	compiled := pipeline.Compile(loaded, gather.Offline(a.stated), pipeline.Options{})
	return loaded, compiled, a.refuse(compiled.Problems)
}

// offlineMachines returns one machine for each --vm-size, or else the one that the other flags state.
func (a *app) offlineMachines() []facts.Facts {
	if len(a.sizes) == 0 {
		return []facts.Facts{gather.Offline(a.stated)}
	}
	var machines []facts.Facts
	for _, size := range a.sizes {
		machines = append(machines, gather.Offline(a.statedAs(size)))
	}
	return machines
}
