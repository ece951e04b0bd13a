package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Validation is what validate prints as JSON.
type Validation struct {
	Valid   bool      `json:"valid"`
	Configs []Verdict `json:"configs"`
}

// Verdict is about one config, which --config may have layered from several files.
type Verdict struct {
	Files    []string      `json:"files"`
	Valid    bool          `json:"valid"`
	Problems diag.Problems `json:"problems"`
	// ConfigHash is what a node that runs this config reports.
	ConfigHash string `json:"configHash,omitempty"`
}

func validateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE...]",
		Short: "Check configs offline",
		Long: `Check configs without a node, root or secret files. Each FILE, and each file in a directory,
is checked on its own; files given with --config are layered and checked as one.
The rules are those of kubelet 1.30 and containerd 1.7 unless a flag states other versions.
With --cpus and --memory, reservations are checked against that size too.`,
		Example: `  nodeagent validate worker.yaml control-plane.yaml
  nodeagent validate -c base.yaml -c payments.yaml
  nodeagent validate --kubelet-version 1.38 pools/`,
		RunE: func(_ *cobra.Command, files []string) error { return a.validate(files) },
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd)
	return cmd
}

func (a *app) validate(files []string) (err error) {
	result := Validation{Valid: true}
	offline := gather.Offline(a.stated)
	check := func(names []string, sources []config.Source, problems diag.Problems) {
		var loaded *config.Loaded
		if len(problems.Errors()) == 0 {
			loaded = config.Load(sources)
			problems = append(problems, pipeline.Compile(loaded, offline, pipeline.Options{}).Problems...)
			names = nil
			for _, s := range sources {
				names = append(names, s.Name)
			}
		}
		v := Verdict{Files: append([]string{}, names...), Valid: len(problems.Errors()) == 0, Problems: append(diag.Problems{}, problems...)}
		if v.Valid {
			v.ConfigHash = loaded.Hash()
		}
		result.Valid = result.Valid && v.Valid
		if a.json() {
			result.Configs = append(result.Configs, v)
		} else {
			a.printVerdict(v)
		}
	}
	if len(a.configPaths) > 0 || len(files) == 0 {
		sources, problems := config.Sources(a.root, a.configPaths, a.stdin)
		check(a.configPaths, sources, problems)
	}
	for _, file := range files {
		sources, problems := config.Sources(a.root, []string{file}, a.stdin)
		if len(problems.Errors()) > 0 {
			check([]string{redact.URL(file)}, nil, problems)
		}
		for _, source := range sources {
			check(nil, []config.Source{source}, nil)
		}
	}
	if a.json() {
		err = a.printJSON(result)
	}
	if err == nil && !result.Valid {
		return exit(ExitRefused)
	}
	return err
}

func (a *app) printVerdict(v Verdict) {
	name := strings.Join(v.Files, " + ")
	for i, p := range v.Problems {
		if p.File == "" { // a default is at fault, and among many files the reader must know whose
			v.Problems[i].File = name
		}
	}
	a.printProblems(v.Problems)
	if v.Valid {
		a.printf("%s: %s\n", name, a.colour.green("valid"))
	} else if name != "" {
		a.printf("%s: %s\n", name, a.colour.red(diag.Count(len(v.Problems.Errors()), "error")))
	}
}
