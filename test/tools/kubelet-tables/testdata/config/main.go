// Command config prints the fields of KubeletConfiguration, and kubeadm's pause image, in the release with which it
// is built.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"strings"

	"k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubeadm/app/constants"
)

// kinds holds the kind of every value by its path, in which * is any element of a list or map.
var kinds = map[string]string{}

// ownForms gives the kinds of the types that decode themselves.
var ownForms = map[string]string{
	"v1.Duration":            "kindDuration",
	"v1.Time":                "kindString",
	"v1.TimeOrMetaDuration":  "kindDurationOrNanos",
	"resource.Quantity":      "kindQuantity",
	"resource.QuantityValue": "kindQuantity",
}

var plainForms = map[reflect.Kind]string{
	reflect.Struct: "kindObject", reflect.Map: "kindMap", reflect.Slice: "kindList",
	reflect.Bool: "kindBool", reflect.String: "kindString", reflect.Float64: "kindFloat",
	reflect.Int32: "kindInt32", reflect.Uint32: "kindUint32", reflect.Int64: "kindInt64", reflect.Int: "kindInt64",
}

func main() {
	members("", reflect.TypeFor[v1beta1.KubeletConfiguration]())
	if err := json.NewEncoder(os.Stdout).Encode(struct {
		Fields map[string]string
		Pause  string
	}{kinds, constants.PauseVersion}); err != nil {
		log.Fatal(err)
	}
}

func value(path string, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	kind := plainForms[t.Kind()]
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		kind = ownForms[t.String()]
	}
	kinds[path] = kind
	switch kind {
	case "":
		log.Fatalf("%s is a %s, for which kubeletapi has no kind", path, t)
	case "kindObject":
		members(path+".", t)
	case "kindMap", "kindList":
		value(path+".*", t.Elem())
	}
}

// members follows encoding/json: an embedded struct without a name lies in its parent.
func members(prefix string, t reflect.Type) {
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "-" || !f.IsExported():
		case name != "":
			value(prefix+name, f.Type)
		case f.Anonymous:
			members(prefix, f.Type)
		default:
			value(prefix+f.Name, f.Type)
		}
	}
}
