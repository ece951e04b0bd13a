//go:build conformance

package kubelet_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/test/lab"
)

// Below a root nothing is run, so the version must come from the binary's bytes.
func TestVersionIsReadFromRealKubelets(t *testing.T) {
	for _, version := range []string{"1.29.4", "1.30.3", "1.34.3"} {
		binary, err := os.ReadFile(filepath.Join(lab.CacheDir(), "kubernetes-"+version, "bin/kubelet"))
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		treetest.Write(t, dir, "/opt/bin/kubelet", 0o644, string(binary))
		f, err := gather.Machine(t.Context(), tree.New(dir), gather.Options{})
		if err != nil || f.Kubelet.Assumed || f.Kubelet.Version.String() != version {
			t.Errorf("%s gives %+v, %v", version, f.Kubelet, err)
		}
	}
}
