//go:build conformance

package system_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

// The modules are objects that hold only a description, for a kernel that does not exist. modprobe runs dry.
func TestModprobeLoadsNoDeniedModule(t *testing.T) {
	const release = "0.0.0-test"
	dir := t.TempDir()
	modules := "/lib/modules/" + release + "/"
	for _, name := range []string{"modules.order", "modules.builtin", "modules.builtin.modinfo"} {
		treetest.Write(t, dir, modules+name, 0o644, "")
	}
	for name, info := range map[string]string{"plain-one": "alias=plain-alias", "with_softdep": `softdep=pre: allowed\0alias=softdep-alias`, "allowed": "license=GPL"} {
		cmd := exec.Command("gcc", "-c", "-x", "c", "-", "-o", dir+modules+name+".ko")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`const char info[] __attribute__((section(".modinfo"))) = "%s";`, info))
		output(t, cmd)
	}
	kmod := func(tool string, args ...string) string {
		cmd := unpacked(t, "bin/kmod", args...)
		cmd.Args[0] = tool
		return output(t, cmd)
	}
	kmod("depmod", "--basedir", dir, release)
	loads := func(name, module string) bool {
		out := kmod("modprobe", "--dry-run", "--verbose", "--config", dir+"/etc/modprobe.d", "--dirname", dir, "--set-version", release, name)
		return strings.Contains(out, "insmod "+dir+modules+module+".ko")
	}

	names := map[string]string{"plain_one": "plain-one", "plain-one": "plain-one", "plain-alias": "plain-one", "with_softdep": "with_softdep", "softdep-alias": "with_softdep"}
	treetest.Write(t, dir, "/etc/modprobe.d/image.conf", 0o644, "softdep plain_one post: allowed\n")
	for _, denied := range []string{"plain-one, with_softdep", ""} {
		apply(t, dir, "hardening: {denyModules: ["+denied+"]}\n")
		for name, module := range names {
			if got := loads(name, module); got != (denied == "") {
				t.Errorf("with [%s] denied, modprobe %s loads it: %v", denied, name, got)
			}
		}
		if !loads("allowed", "allowed") {
			t.Error("another module does not load")
		}
	}
}
