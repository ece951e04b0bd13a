// Package capitest runs capi-bootstrap (test/tools/capi), which turns manifests into bootstrap data
// with Cluster API's own code.
package capitest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Machine is one machine that the manifests would make.
type Machine struct {
	Kind, Name    string // of the object that it comes from
	Cluster, Pool string
	Role          string // worker, init or join
	Format        string // ignition or cloud-config
	Data          string // its custom data
	Files         []File // what Data writes, units and drop-ins too
	Spec          Spec
}

// File is a file on a machine.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// Spec is a part of the machine's KubeadmConfig, in v1beta2.
type Spec struct {
	Files []struct {
		Path        string
		ContentFrom *struct{ Secret struct{ Name, Key string } }
	}
	Ignition struct {
		ContainerLinuxConfig struct {
			AdditionalConfig string
			Strict           bool
		}
	}
	PreKubeadmCommands, PostKubeadmCommands []string
	InitConfiguration, JoinConfiguration    struct {
		NodeRegistration struct {
			Taints []struct{ Key, Value, Effect string }
		}
	}
}

func (m Machine) String() string {
	return fmt.Sprintf("%s %s (%s)", m.Kind, m.Name, m.Role)
}

// File returns the content of the file at path, and whether the machine gets one.
func (m Machine) File(path string) (string, bool) {
	for _, f := range m.Files {
		if f.Path == path {
			return string(f.Content), true
		}
	}
	return "", false
}

// Installed returns the path of a program that .ci/install puts in the cache, and fails the test without it.
func Installed(t *testing.T, path string) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("NODEAGENT_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache", "nodeagent"))
	program, err := exec.LookPath(filepath.Join(cache, path))
	if err != nil {
		t.Fatalf("%v; run .ci/install", err)
	}
	return program
}

// Run returns what capi-bootstrap prints. If it refuses the input, the error has its reason.
func Run(t *testing.T, input []byte, args ...string) ([]byte, error) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(Installed(t, "tools/bin/capi-bootstrap"), args...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return out, nil
}

// Bootstrap returns the machines of manifests that Cluster API must accept.
func Bootstrap(t *testing.T, manifests []byte, flags ...string) []Machine {
	t.Helper()
	out, err := Run(t, manifests, flags...)
	if err != nil {
		t.Fatal(err)
	}
	var machines []Machine
	if err := json.Unmarshal(out, &machines); err != nil {
		t.Fatal(err)
	}
	if len(machines) == 0 {
		t.Fatal("the manifests make no machine")
	}
	return machines
}
