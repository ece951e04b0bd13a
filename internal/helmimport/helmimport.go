// Package helmimport turns the Helm values of the cluster-azure chart into a NodeConfig for one node pool
// or for the control plane, and says what will differ. It does no I/O.
package helmimport

import (
	"cmp"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// Options say which nodes the config is for.
type Options struct {
	// Exactly one of Pool and ControlPlane must be set.
	Pool         string
	ControlPlane bool
	// ChartVersion is that of cluster-azure, as CheckChartVersion takes it. Left empty, the oldest known is assumed.
	ChartVersion string
	// SecretsDir, when set, moves credentials from the config to Result.Secrets, for the caller to write there.
	SecretsDir string
}

// Result is a config and the files that it refers to.
type Result struct {
	Config  []byte
	Secrets []SecretFile
}

// SecretFile belongs at /etc/nodeagent/secrets/Name on the node. Name has no slash.
type SecretFile struct {
	Name    string
	Content []byte
}

// converter is the state of one conversion.
type converter struct {
	opts     Options
	chart    chart
	values   value
	config   config.NodeConfig
	problems diag.Problems
	// origins are the values from which parts of the config came, by the config's path.
	origins map[string]value
	// comments go above these keys of the config.
	comments []comment
	// usesChartToken is set when Teleport's token must come from the chart's Secret.
	usesChartToken bool
}

// Convert layers the sources as Helm does, over the chart's defaults. Warnings name what is not carried
// over, and notes where the node will behave differently. After an error the result is empty; otherwise
// the config has passed validation.
func Convert(sources []config.Source, opts Options) (result Result, problems diag.Problems) {
	chart, err := findChart(cmp.Or(opts.ChartVersion, charts[0].version))
	if err != nil {
		return Result{}, diag.Problems{{Severity: diag.Error, Message: err.Error()}}
	}
	given, problems := readLayers(sources)
	defer func() { hideQuoted(problems, given, result.Config) }()
	if len(problems.Errors()) > 0 {
		return Result{}, problems
	}
	c := &converter{opts: opts, chart: chart, problems: problems, origins: map[string]value{}}
	c.refuseOtherCharts(given)
	c.values = c.overDefaults(given)
	c.noteChart()
	c.config = config.NodeConfig{APIVersion: config.APIVersion, Kind: config.Kind}

	group, ok := c.nodeGroup()
	if !ok {
		return Result{}, c.problems.Errors()
	}
	c.cluster()
	c.node(group)
	c.kubelet(group)
	c.featureGates()
	c.containerd()
	c.proxy()
	c.operatingSystem()
	c.selinux()
	c.teleport()
	c.clock()
	c.custom()
	c.leftovers(given, group)
	if len(c.problems.Errors()) == 0 {
		c.validate()
	}
	if errs := c.problems.Errors(); len(errs) > 0 {
		return Result{}, errs
	}

	if opts.SecretsDir != "" {
		result.Secrets = c.moveSecrets()
	} else {
		c.noteInlineSecrets()
	}
	result.Config = c.encode()
	c.noteInject(len(result.Secrets) > 0)
	// What was left behind needs a decision, so it comes first.
	slices.SortStableFunc(c.problems, func(a, b diag.Problem) int { return cmp.Compare(b.Severity, a.Severity) })
	return result, c.problems
}

// put makes the map if need be, so that one without entries stays out of the config.
func put[M ~map[string]V, V any](m *M, key string, v V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = v
}
