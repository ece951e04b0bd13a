// Command capi-bootstrap reads manifests on standard input and does with them what a management cluster
// would, using Cluster API's own code: clusterctl's substitution, the CRDs, the webhooks, a ClusterClass's
// patches and the bootstrap controller. It prints the bootstrap data of each machine as JSON. It uses no
// network, and is a module of its own to keep Cluster API's dependencies out of nodeagent's.
//
//	capi-bootstrap [FLAGS] <manifests.yaml
//	capi-bootstrap substitute [--var NAME=VALUE]... <text
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// defaultVersion is the Kubernetes version of a template that no pool refers to.
const defaultVersion = "v1.34.3"

type options struct {
	substitute  bool
	variables   map[string]string
	endpoint    string
	caCert      []byte
	caKey       []byte
	token       string
	version     string
	clusterName string
	secrets     []givenSecret
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "capi-bootstrap:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	onlySubstitute := len(args) > 0 && args[0] == "substitute"
	if onlySubstitute {
		args[0] = "--substitute"
	}
	opts, err := parseFlags(args)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if opts.substitute {
		if text, err = yamlprocessor.NewSimpleProcessor().Process(text, opts.variable); err != nil {
			return fmt.Errorf("clusterctl: %w", err)
		}
	}
	if onlySubstitute {
		_, err = os.Stdout.Write(text)
		return err
	}
	results, err := bootstrapAll(text, opts)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(results)
}

func parseFlags(args []string) (*options, error) {
	o := &options{variables: map[string]string{}}
	readInto := func(content *[]byte) func(string) error {
		return func(path string) (err error) {
			*content, err = os.ReadFile(path)
			return err
		}
	}
	flags := flag.NewFlagSet("capi-bootstrap", flag.ExitOnError)
	flags.BoolVar(&o.substitute, "substitute", false, "replace variables first, as clusterctl does")
	flags.Func("var", "a variable, as `NAME=VALUE`; implies --substitute", o.setVariable)
	flags.StringVar(&o.endpoint, "endpoint", "", "the API server's `HOST:PORT` (default: the Cluster's, or a made-up one)")
	flags.Func("ca-cert", "PEM `FILE` with the cluster CA's certificate (default: a new one)", readInto(&o.caCert))
	flags.Func("ca-key", "PEM `FILE` with its key, which only a control plane needs", readInto(&o.caKey))
	flags.StringVar(&o.token, "token", "", "the bootstrap `TOKEN` of every join (default: a new one)")
	flags.StringVar(&o.version, "kubernetes-version", "", "the `VERSION` of every machine (default: the object's, or "+defaultVersion+")")
	flags.StringVar(&o.clusterName, "cluster-name", "lab", "the Cluster's `NAME` where the manifests give none")
	flags.Func("secret", "a Secret that is not in the manifests, as `NAME/KEY=FILE`, with globs", o.addSecret(os.ReadFile))
	flags.Func("secret-size", "the same with filler, as `NAME/KEY=BYTES`", o.addSecret(filler))
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: manifests come on standard input", flags.Arg(0))
	}
	return o, nil
}

func (o *options) setVariable(assignment string) error {
	name, value, ok := strings.Cut(assignment, "=")
	if !ok {
		return errors.New("want NAME=VALUE")
	}
	o.variables[name] = value
	o.substitute = true
	return nil
}

func (o *options) variable(name string) (string, error) {
	value, ok := o.variables[name]
	if !ok {
		return "", errors.New("not set")
	}
	return value, nil
}

func bootstrapAll(text []byte, opts *options) ([]result, error) {
	log.SetLogger(logr.Discard())
	gates := map[string]bool{string(feature.ClusterTopology): true, string(feature.KubeadmBootstrapFormatIgnition): true}
	if err := feature.Gates.(featuregate.MutableFeatureGate).SetFromMap(gates); err != nil {
		return nil, err
	}
	// Webhooks expect a request in their context; an empty one means that there is no older object.
	ctx := admission.NewContextWithRequest(context.Background(), admission.Request{})

	objects, err := readObjects(text)
	if err != nil {
		return nil, err
	}
	m, err := newManagement(ctx, objects, opts)
	if err != nil {
		return nil, err
	}
	machines, err := m.machines(ctx)
	if err != nil {
		return nil, err
	}
	results := []result{}
	for _, machine := range machines {
		r, err := m.bootstrap(ctx, machine)
		if err != nil {
			return nil, fmt.Errorf("%s %s, role %s: %w", machine.source.Kind, machine.source.Name, machine.role, err)
		}
		results = append(results, r)
	}
	return results, nil
}
