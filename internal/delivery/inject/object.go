package inject

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
)

const (
	coreGroup         = "cluster.x-k8s.io"
	bootstrapGroup    = "bootstrap." + coreGroup
	controlPlaneGroup = "controlplane." + coreGroup

	clusterLabel      = coreGroup + "/cluster-name"
	controlPlaneLabel = coreGroup + "/control-plane"
)

// object is one Kubernetes object of the input.
type object struct {
	node                  *yamledit.Node
	file                  string
	group, version        string
	kind, namespace, name string
	// references are the places where other objects name this one.
	references []reference
	// chosen counts the references of ClusterClasses that get nodeagent.
	chosen int
	// topologies are, for a ClusterClass, those of the Clusters that use it.
	topologies []*yamledit.Node
}

type objectKey struct{ kind, namespace, name string }

// anyNamespace is the namespace of the key under which an object is found without one.
const anyNamespace = "*"

// reference is a map with a kind and a name.
type reference struct {
	from *object
	node *yamledit.Node
}

func (s *stream) add(file string, node *yamledit.Node) {
	kind := node.Text("kind")
	if strings.HasSuffix(kind, "List") {
		for _, item := range node.Items("items") {
			s.add(file, item)
		}
		return
	}
	o := &object{node: node, file: file, kind: kind, namespace: node.Text("metadata", "namespace"), name: node.Text("metadata", "name")}
	o.group, o.version, _ = strings.Cut(node.Text("apiVersion"), "/")
	if o.kind == "Secret" || strings.HasSuffix(o.group, coreGroup) {
		s.objects = append(s.objects, o)
		s.byName[objectKey{o.kind, o.namespace, o.name}] = o
		s.byName[objectKey{o.kind, anyNamespace, o.name}] = o
	}
}

func (s *stream) link() {
	for _, from := range s.objects {
		if from.group != coreGroup {
			continue
		}
		for node := range from.node.Get("spec").All() {
			if to := s.resolve(from, node); to != nil {
				to.references = append(to.references, reference{from, node})
			} else if strings.HasPrefix(node.Text("kind"), "Kubeadm") && node.Text("name") != "" {
				s.unresolved = append(s.unresolved, reference{from, node})
			}
		}
		topology := from.node.Get("spec", "topology")
		if class := s.find("ClusterClass", from.namespace, cmp.Or(topology.Text("class"), topology.Text("classRef", "name"))); class != nil {
			class.topologies = append(class.topologies, topology)
		}
	}
}

// resolve returns the object that a reference names, if it is in the input.
func (s *stream) resolve(from *object, ref *yamledit.Node) *object {
	if ref.Get("kind") == nil {
		return nil
	}
	return s.find(ref.Text("kind"), cmp.Or(ref.Text("namespace"), from.namespace), ref.Text("name"))
}

// find takes an object without a namespace to be in any, since kubectl and Helm fill it in.
func (s *stream) find(kind, namespace, name string) *object {
	fallback := ""
	if namespace == "" {
		fallback = anyNamespace
	}
	return cmp.Or(s.byName[objectKey{kind, namespace, name}], s.byName[objectKey{kind, fallback, name}])
}

func (s *stream) secret(namespace, name, key string) ([]byte, bool) {
	secret := s.find("Secret", namespace, name)
	if secret == nil {
		return nil, false
	}
	if text := secret.node.Get("stringData", key); text != nil {
		return []byte(text.Text()), true
	}
	encoded := secret.node.Get("data", key)
	value, err := base64.StdEncoding.DecodeString(encoded.Text())
	return value, encoded != nil && err == nil
}

// specPath leads to the object's kubeadm config. It is nil for a kind that has none.
func (o *object) specPath() []string {
	switch {
	case o.group == bootstrapGroup && o.kind == delivery.KubeadmConfig:
		return []string{"spec"}
	case o.group == bootstrapGroup && o.kind == delivery.KubeadmConfigTemplate:
		return []string{"spec", "template", "spec"}
	case o.group == controlPlaneGroup && o.kind == delivery.KubeadmControlPlane:
		return []string{"spec", "kubeadmConfigSpec"}
	case o.group == controlPlaneGroup && o.kind == delivery.KubeadmControlPlaneTemplate:
		return []string{"spec", "template", "spec", "kubeadmConfigSpec"}
	}
	return nil
}

// machineSpec returns what the machines of a MachineDeployment, MachineSet or MachinePool are like, or a Machine's own spec.
func (o *object) machineSpec() *yamledit.Node {
	if o.kind == "Machine" {
		return o.node.Get("spec")
	}
	return o.node.Get("spec", "template", "spec")
}

// mapAt returns the map at the keys, and makes what is missing of it. It returns nil if something else is in the way.
func mapAt(node *yamledit.Node, keys ...string) *yamledit.Node {
	for _, key := range keys {
		if node.Get(key).IsNull() {
			node.Set(key, yamledit.Map())
		}
		if node = node.Get(key); !node.IsMap() {
			return nil
		}
	}
	return node
}
