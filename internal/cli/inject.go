package cli

import (
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/inject"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

type injectFlags struct {
	inject.Options
	delivery deliveryFlags
	secrets  secretFlags
	layers   []string
	check    bool
}

func injectCommand(a *app) *cobra.Command {
	var flags injectFlags
	cmd := &cobra.Command{
		Use:   "inject [FILE...]",
		Short: "Put nodeagent into Cluster API manifests",
		Long: `Read Cluster API manifests, from standard input without FILE, and print them with nodeagent in
every kubeadm config for Linux. The role, the pool and the cluster's name come from the manifests.
All else keeps its text, and a second run changes nothing. Given a kustomize ResourceList, inject
is a KRM function.`,
		Example: `  nodeagent inject -c fleet.yaml --secret-name shop-node cluster.yaml
  nodeagent inject -c fleet.yaml --for '*-gpu-*=gpu.yaml' --replace --hash-names < cluster.yaml
  nodeagent inject -c fleet.yaml --check cluster.yaml`,
		RunE: func(_ *cobra.Command, files []string) error { return a.inject(flags, files) },
	}
	f := cmd.Flags()
	f.StringArrayVarP(&a.configPaths, "config", "c", nil, "config file or directory at `PATH`; repeatable, later wins")
	f.StringArrayVar(&flags.layers, "for", nil, "one more config layer for the objects whose name matches, as `GLOB=FILE`; repeatable")
	f.StringArrayVar(&flags.Only, "only", nil, "change only the objects whose name matches `GLOB`; repeatable")
	f.BoolVar(&flags.Replace, "replace", false, "remove the files, units, commands and flags whose job nodeagent takes over")
	f.BoolVar(&flags.HashNames, "hash-names", false, "name templates by their content and update the references, so that pools roll")
	f.BoolVar(&flags.Autoscaler, "autoscaler", false, "annotate each pool with its nodes' allocatable, labels and taints, for scaling from zero")
	f.BoolVar(&flags.check, "check", false, "print no manifests; exit 3 unless the input already is what inject would print")
	a.factFlags(cmd)
	a.vmSizeFlag(cmd, false)
	flags.delivery.add(cmd)
	flags.secrets.add(cmd)
	return cmd
}

func (a *app) inject(flags injectFlags, files []string) (err error) {
	if len(files) == 0 {
		files = []string{"-"}
	}
	opts := flags.Options
	opts.Facts = gather.Offline(a.stated)
	if len(a.sizes) > 0 {
		opts.Size = a.sizes[0]
	}
	if opts.Secrets, err = flags.secrets.parse(); err != nil {
		return err
	}
	if opts.Binary, opts.Embedded, err = flags.delivery.read(); err != nil {
		return err
	}
	for _, glob := range opts.Only {
		if _, err := path.Match(glob, ""); err != nil {
			return usage("--only: %q is not a glob", glob)
		}
	}
	if opts.Config, opts.For, err = a.readLayers(flags.layers, files); err != nil {
		return err
	}
	manifests, err := a.readManifests(files)
	if err != nil {
		return err
	}

	result := inject.Inject(manifests, opts)
	switch {
	case len(result.Problems.Errors()) > 0:
		// The notes list what would have been done.
		return a.refuse(slices.DeleteFunc(result.Problems, func(p diag.Problem) bool { return p.Severity == diag.Note }))
	case flags.check && len(result.Changes) > 0:
		a.printProblems(result.Changes)
		return exit(ExitDifferent)
	case !flags.check:
		_, _ = a.stdout.Write(result.Output) // the error stays for Main
		a.printProblems(result.Problems)
	}
	return nil
}

func (a *app) readLayers(flags, manifests []string) (base []config.Source, layers []inject.Layer, err error) {
	stdin := a.stdin
	if slices.Contains(manifests, "-") {
		stdin = nil // it has the manifests
	}
	var problems diag.Problems
	read := func(paths ...string) []config.Source {
		sources, more := config.Sources(a.root, paths, stdin)
		problems = append(problems, more...)
		if slices.Contains(paths, "-") {
			stdin = nil
		}
		return sources
	}
	if len(a.configPaths) > 0 {
		base = read(a.configPaths...)
	}
	for _, flag := range flags {
		equals := strings.LastIndexByte(flag, '=') // the last, since a glob may hold ${NAME:=default}
		glob, file := flag[:max(0, equals)], flag[equals+1:]
		if _, err := path.Match(glob, ""); err != nil || glob == "" || file == "" {
			return nil, nil, usage("--for takes GLOB=FILE, such as '*-gpu-*=gpu.yaml'")
		}
		layers = append(layers, inject.Layer{Glob: glob, Sources: read(file)})
	}
	return base, layers, a.refuse(problems)
}

func (a *app) readManifests(files []string) ([]config.Source, error) {
	var manifests []config.Source
	left := inject.MaxInput
	for _, name := range files {
		if name == "-" && isTerminal(a.stdin) {
			return nil, usage("name a file of manifests, or pipe them in")
		}
		data, err := config.Read(name, a.stdin, inject.MaxInput)
		if name == "-" {
			name = config.StdinName
		}
		if err != nil {
			return nil, usage("cannot read the manifests: %s: %w", name, err)
		}
		if left -= len(data); left < 0 {
			return nil, usage("the manifests are larger than the limit of %d MiB; inject them in several runs", inject.MaxInput>>20)
		}
		manifests = append(manifests, config.Source{Name: name, Data: data})
	}
	return manifests, nil
}
