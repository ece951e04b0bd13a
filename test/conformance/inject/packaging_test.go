//go:build conformance

package inject_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

const packaging = "../../../packaging/"

// withNodeagent returns a command that finds the nodeagent under test on PATH, and has home for its own state.
func withNodeagent(home, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + home, "PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH")}
	return cmd
}

type helm struct{ home, program string }

func newHelm(t *testing.T, release string) helm {
	t.Helper()
	return helm{t.TempDir(), capitest.Installed(t, release+"/bin/helm")}
}

func (h helm) command(args ...string) *exec.Cmd { return withNodeagent(h.home, h.program, args...) }

// checkSameAsPipe wants the names and specs that inject gives in a pipe, so that a change of tool rolls no pool.
func checkSameAsPipe(t *testing.T, got, piped []capitest.Machine) {
	t.Helper()
	summary := func(machines []capitest.Machine) map[string]capitest.Machine {
		byName := map[string]capitest.Machine{}
		for _, m := range machines {
			m.Data = ""
			m.Spec.Files = nil // a ClusterClass gives its Secrets random names
			m.Files = slices.DeleteFunc(m.Files, func(f capitest.File) bool { return madeByClusterAPI.MatchString(f.Path) })
			byName[m.String()+m.Pool] = m
		}
		return byName
	}
	if diff := cmp.Diff(summary(piped), summary(got)); diff != "" {
		t.Errorf("(-pipe +got):\n%s", diff)
	}
}

func TestHelm(t *testing.T) {
	t.Parallel()
	for release, renderer := range map[string]string{"helm-3": packaging + "helm/post-renderer", "helm-4": "nodeagent"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			h := newHelm(t, release)
			if release == "helm-4" {
				run(t, h.command("plugin", "install", packaging+"helm"))
			}
			template := func(flags ...string) *exec.Cmd {
				args := []string{"template", "shop", "testdata/chart", "--post-renderer", renderer}
				for _, flag := range flags {
					args = append(args, "--post-renderer-args="+flag)
				}
				return h.command(args...)
			}

			flags := append(fleetFlags(t), "--hash-names", "--for", "shop-web-*="+largeLayer(t))
			o := run(t, template(flags...))
			checkSameAsPipe(t, capitest.Bootstrap(t, append(o.stdout, fleetSecret...)), chartV1beta2.inject(t, "shop", flags...).after)
			if !strings.Contains(o.stderr, "removed the unit teleport.service") {
				t.Errorf("inject's messages are lost: %q", o.stderr)
			}

			refused := try(t, template("--config="+minimalConfig))
			if refused.code == 0 || len(refused.stdout) > 0 || !strings.Contains(refused.stderr, "add --replace") {
				t.Errorf("a refusal gives exit %d, %d bytes of output, and %q", refused.code, len(refused.stdout), refused.stderr)
			}
		})
	}
}

func TestKustomize(t *testing.T) {
	const setting = "kubelet:\n  maxPods: 77\n"
	eachSample(t, []sample{sysext, classV1beta1, chartV1beta2}, func(t *testing.T, s sample) {
		dir := t.TempDir()
		write(t, dir+"/kustomization.yaml", 0o644, "resources: [cluster.yaml]\ntransformers: [nodeagent.yaml]\n")
		write(t, dir+"/cluster.yaml", 0o644, string(s.load(t)))
		write(t, dir+"/fleet.yaml", 0o644, string(read(t, minimalConfig))+"kubelet: {maxPods: 50}\n")
		build := func(function string) *exec.Cmd {
			write(t, dir+"/nodeagent.yaml", 0o644, function)
			return withNodeagent(t.TempDir(), capitest.Installed(t, "kustomize/bin/kustomize"), "build", "--enable-alpha-plugins", "--enable-exec", dir)
		}

		shipped := string(read(t, packaging+"kustomize/nodeagent.yaml"))
		if o := try(t, build(shipped)); (o.code != 0) != s.configuresNodes || strings.Contains(o.stderr, "add --replace") != s.configuresNodes {
			t.Errorf("as shipped: exit %d\n%s", o.code, o.stderr)
		}

		built := run(t, build(strings.Replace(shipped, "[inject,", "[inject, --replace, --hash-names,", 1)+setting)).stdout
		layer := write(t, filepath.Join(t.TempDir(), "layer.yaml"), 0o644, setting)
		piped := s.inject(t, "shop", "--replace", "--hash-names", "--config", dir+"/fleet.yaml", "--config", layer)
		checkSameAsPipe(t, s.bootstrap(t, built, "shop"), piped.after)
	})
}
