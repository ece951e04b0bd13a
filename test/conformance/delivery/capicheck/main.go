// Command capicheck puts the output of `nodeagent render capi` through the libraries that clusterctl
// and Cluster API use. It is a module of its own, to keep their versions out of nodeagent's.
//
//	capicheck substitute  replaces variables as clusterctl does, from the environment
//	capicheck decode      decodes strictly into the type that the object names, and prints its KubeadmConfigSpec as JSON
//	capicheck transpile   turns a Container Linux Config into Ignition, and fails on a warning
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drone/envsubst/v2"
	transpiler "github.com/flatcar/container-linux-config-transpiler/config"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrap1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta1" //nolint:staticcheck // most clusters still use this version
	bootstrap2 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplane1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // most clusters still use this version
	controlplane2 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "capicheck:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	commands := map[string]func([]byte) ([]byte, error){"substitute": substitute, "decode": decode, "transpile": transpile}
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: capicheck substitute|decode|transpile <INPUT")
	}
	in, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	out, err := commands[args[0]](in)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(out)
	return err
}

func substitute(in []byte) ([]byte, error) {
	out, err := envsubst.EvalEnv(string(in))
	return []byte(out), err
}

func decode(in []byte) ([]byte, error) {
	data, err := yaml.YAMLToJSONStrict(in)
	if err != nil {
		return nil, err
	}
	var meta metav1.TypeMeta
	if err := json.Unmarshal(data, &meta); err != nil {
		return nil, err
	}
	switch meta.GroupVersionKind() {
	case bootstrap1.GroupVersion.WithKind("KubeadmConfigTemplate"):
		var o bootstrap1.KubeadmConfigTemplate
		return recode(data, &o, &o.Spec.Template.Spec)
	case bootstrap2.GroupVersion.WithKind("KubeadmConfigTemplate"):
		var o bootstrap2.KubeadmConfigTemplate
		return recode(data, &o, &o.Spec.Template.Spec)
	case controlplane1.GroupVersion.WithKind("KubeadmControlPlane"):
		var o controlplane1.KubeadmControlPlane
		return recode(data, &o, &o.Spec.KubeadmConfigSpec)
	case controlplane2.GroupVersion.WithKind("KubeadmControlPlane"):
		var o controlplane2.KubeadmControlPlane
		return recode(data, &o, &o.Spec.KubeadmConfigSpec)
	}
	return nil, fmt.Errorf("unknown type %s", meta.GroupVersionKind())
}

// recode decodes data into object, as case-sensitively as the API server, and encodes the part of it at spec.
func recode[Object, Spec any](data []byte, object *Object, spec *Spec) ([]byte, error) {
	unknown, err := strictjson.UnmarshalStrict(data, object)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return nil, err
	}
	return json.Marshal(spec)
}

func transpile(in []byte) ([]byte, error) {
	config, ast, report := transpiler.Parse(in)
	if len(report.Entries) > 0 {
		return nil, errors.New(report.String())
	}
	ignition, report := transpiler.Convert(config, "", ast)
	if len(report.Entries) > 0 {
		return nil, errors.New(report.String())
	}
	return json.Marshal(ignition)
}
