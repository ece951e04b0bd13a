package agent_test

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// manyFiles asks for each kind of file that not every node has.
func manyFiles() string {
	server := httptest.NewTLSServer(nil) // only for its certificate
	server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return strings.NewReplacer(
		"https://mirror.test", fmt.Sprintf("https://mirror.test\n          ca: %q", ca),
		"http://proxy", "http://u:old-proxy-password@proxy",
		"maxPods: 50", "acrCredentialProvider: {enabled: true}",
		"sysctls:", "kernelModules: [dummy], sysctls:",
	).Replace(everySection) + "verify: {enabled: true}\n"
}

func TestLostStateLeavesNothingUnnamed(t *testing.T) {
	body := manyFiles()
	start := func(v *vm, body string) {
		v.node.Attached[5] = true
		v.write("/etc/kubeadm.yml", "kind: InitConfiguration\n")
		v.join(body)
	}
	for name, lose := range map[string]func(*vm){
		"the directory": func(v *vm) {
			start(v, body)
			v.remove(state.Home)
		},
		"the directory, and a boot before the change": func(v *vm) {
			start(v, body)
			files := v.files()
			v.remove(state.Home)
			v.wantWarning(v.boot(), fault.StateDamaged)
			v.same("the boot changes files", files, v.files())
		},
		"a killed run's WAL": func(v *vm) {
			start(v, "")
			before := v.read(state.Node.State)
			v.configure(body)
			v.want(v.apply(), report.Changed, "")
			v.remove(state.Home)
			v.write(state.Node.State, before)
			v.write(state.Node.WAL, `{"format":1,"sha2`)
			v.want(v.Rollback(v.t.Context(), false), report.Failed, fault.StateDamaged)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				lose(v)
				v.configure("")
				plan := text(v.Inspect(t.Context(), nil).Plan)
				if !strings.Contains(plan, "mnt-data.mount") || strings.Contains(plan, "old-proxy-password") || strings.Contains(plan, "first-password") {
					t.Errorf("the plan is %s", plan)
				}
				v.want(v.apply(), report.Changed, "")

				fresh := newVM(t)
				start(fresh, "")
				want, got := fresh.files(), v.files()
				named := text(v.Inspect(t.Context(), nil).Plan.Warnings)
				for _, file := range slices.Sorted(maps.Keys(got)) {
					// The image's directories and links are forgotten, and a token bears no mark.
					unknowable := got[file][0] != '-' && !strings.Contains(file, "certs.d/") && !strings.Contains(file, "nodeagent") || file == paths.TeleportToken
					if file == "/etc/hosts" { // it was a link
						unknowable = !strings.Contains(got[file], "nodeagent")
					}
					if got[file] != want[file] && !unknowable && !strings.Contains(named, file+" ") {
						t.Errorf("%s is left in silence:\n%s", file, got[file])
					}
				}
				for _, file := range []string{"/etc/containerd/certs.d/registry.test", "/etc/systemd/system/mnt-data.mount", paths.ProxyEnv} {
					if v.Root.Exists(file) {
						t.Errorf("%s is left", file)
					}
				}
				v.want(v.apply(), report.Unchanged, "")
			})
		})
	}
}

func TestCopyOfOurFileIsNamedAndKept(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const theirs = "/etc/containerd/certs.d/theirs.test/hosts.toml"
		v.join(mirror)
		v.write(theirs, v.read("/etc/containerd/certs.d/registry.test/hosts.toml"))
		v.wantWarning(v.Inspect(t.Context(), nil).Plan, fault.FileUnwanted)
		v.want(v.apply(), report.Unchanged, "")

		// Without a state it passes for ours, and a boot leaves nothing to roll back.
		content := v.read(theirs) + "# theirs\n"
		v.write(theirs, content)
		v.remove(state.Home)
		if run := v.boot(); v.Root.Exists(theirs) || !strings.Contains(text(run.Notes), state.Home+"/edited"+theirs) {
			t.Errorf("the boot says %s", text(run))
		}
		v.wantIn(state.Home+"/edited"+theirs, content)
	})
}

func TestRotatedPasswordOutlivesItsRegistry(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror)
		v.want(v.Apply(t.Context(), newPassword("rotated")), report.Changed, "")
		v.configure("")
		v.want(v.apply(), report.Changed, "")
		v.boot()
		v.configure(mirror)
		v.want(v.apply(), report.Changed, "")
		v.wantIn(paths.ContainerdConfig, "'rotated'")

		v.configure("")
		v.write(passwordFile, "third-password")
		if v.apply(); len(v.Record().Inputs().Overrides) > 0 {
			t.Error("the value outlives what it stood in for")
		}
	})
}

func TestRollbackNamesThePasswordThatItTakesBack(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror)
		v.want(v.Apply(t.Context(), newPassword("rotated")), report.Changed, "")
		if notes := text(v.Rollback(t.Context(), false).Notes); !strings.Contains(notes, "--set-secret gave "+passwordFile) {
			t.Errorf("the notes are %s", notes)
		}
	})
}

func TestDroppedSettingKeepsACopyOfAHandEdit(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.write(paths.SELinuxConfig, "SELINUX=permissive\nSELINUXTYPE=mcs\n")
		v.join(mirror + "hardening: {selinux: enforcing}\n")
		v.write(paths.SELinuxConfig, "SELINUX=enforcing\nSELINUXTYPE=mine\n")
		v.boot()
		v.configure("")
		if notes := text(v.apply().Notes); strings.Count(notes, "has been edited") != 1 {
			t.Errorf("the notes are %s", notes)
		}
		v.wantIn(paths.SELinuxConfig, "permissive")
		v.wantIn(state.Home+"/edited"+paths.SELinuxConfig, "mine")
		v.want(v.apply(), report.Unchanged, "")
	})
}

func TestRollbackKeepsACopyOfAHandEdit(t *testing.T) {
	for name, between := range map[string]func(*vm){
		"at once":        func(*vm) {},
		"after an apply": func(v *vm) { v.apply() },
		"after a resize": func(v *vm) { v.Stated.CPUs = 2; v.boot() },
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.write(paths.SELinuxConfig, "SELINUX=permissive\nSELINUXTYPE=mcs\n")
				v.join("")
				v.configure("hardening: {selinux: enforcing}\nkubelet: {maxPods: 50}\n")
				v.want(v.apply(), report.Changed, "")
				if err := os.WriteFile(v.dir+paths.SELinuxConfig, []byte("SELINUX=enforcing\nSELINUXTYPE=mine\n"), 0); err != nil {
					t.Fatal(err)
				}
				between(v)
				for _, dryRun := range []bool{true, false} {
					notes := text(v.Rollback(t.Context(), dryRun).Notes)
					if strings.Count(notes, "has been edited") != 1 || !strings.Contains(notes, paths.SELinuxConfig) {
						t.Errorf("the notes are %s", notes)
					}
				}
				v.wantIn(paths.SELinuxConfig, "permissive")
				v.wantIn(state.Home+"/edited"+paths.SELinuxConfig, "mine")
			})
		})
	}
}

func TestRollbackSaysWhatItUndoes(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		v.configure("kubelet: {maxPods: 50}\n")
		hash := v.apply().ConfigHash
		if notes := text(v.Rollback(t.Context(), true).Notes); !strings.Contains(notes, "generation 2, config "+hash) || strings.Contains(notes, "killed") {
			t.Errorf("the notes are %s", notes)
		}
		v.configure("kubelet: {maxPods: 60}\n") // and its apply is killed before it writes anything
		if notes := text(v.Rollback(t.Context(), false).Notes); !strings.Contains(notes, hash) || !strings.Contains(notes, "not the config on disk") {
			t.Errorf("the notes are %s", notes)
		}
	})
}

func TestWhatCannotBeKeptIsNamed(t *testing.T) {
	pipe := func(name string) error { return syscall.Mkfifo(name, 0o600) }
	socket := func(name string) error { return syscall.Mknod(name, syscall.S_IFSOCK|0o600, 0) }
	ofSize := func(size int) func(string) error {
		return func(name string) error { return os.WriteFile(name, make([]byte, size), 0o600) }
	}
	for _, c := range []struct {
		file, cause string
		create      func(string) error
	}{
		{"/etc/group", "not a regular file", pipe},
		{"/etc/gshadow", "not a regular file", socket},
		{"/etc/sysctl.d/90-nodeagent.conf", "with 40 MiB", ofSize(40 << 20)},
		{"/etc/default/nodeagent-proxy", "larger than 64 MiB", ofSize(65 << 20)},
	} {
		v := newVM(t)
		v.configure("proxy: {https: 'http://proxy.test:3128'}\n")
		v.write(c.file, "")
		v.remove(c.file)
		if err := c.create(v.dir + c.file); err != nil {
			t.Fatal(err)
		}
		for _, run := range []*report.Run{v.Inspect(t.Context(), nil).Plan, v.apply()} {
			v.want(run, report.Failed, fault.PathConflict)
			if message := run.Error.Message; !strings.Contains(message, c.file) || !strings.Contains(message, c.cause) {
				t.Errorf("%s says %s", run.Command, message)
			}
		}
	}
}
