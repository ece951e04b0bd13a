package main

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed testdata
var probes embed.FS

// The programs run once, so optimizing them would only cost time.
const quickBuild = "-gcflags=all=-N -l -dwarf=false"

func cacheDir() string {
	if dir := os.Getenv("NODEAGENT_CACHE"); dir != "" {
		return dir
	}
	return filepath.Join(must(os.UserHomeDir()), ".cache/nodeagent")
}

// dir holds the version's module, and what was built and printed there.
func (v version) dir() string {
	return filepath.Join(cacheDir(), "kubelet-tables", v.kubernetes+"_"+v.libraries)
}

// probe runs one of the programs in testdata, unless its output is cached, and decodes that.
func probe[T any](v version, name string) (result T) {
	source := must(probes.ReadFile("testdata/" + name + "/main.go"))
	cached := filepath.Join(v.dir(), fmt.Sprintf("%s-%.6x.json", name, sha256.Sum256(source)))
	if !exists(cached) {
		log.Printf("running %s with %s", name, v.kubernetes)
		v.makeModule()
		check(os.WriteFile(filepath.Join(v.dir(), name+".go"), source, 0o644))
		check(os.WriteFile(cached, v.goCommand("run", "-mod=mod", quickBuild, name+".go"), 0o644))
	}
	check(json.Unmarshal(must(os.ReadFile(cached)), &result))
	return result
}

// kubelet returns the path of a kubelet of this minor version: conda-forge's if it is installed, or else one built here.
func (v version) kubelet() string {
	if packaged := must(filepath.Glob(fmt.Sprintf("%s/kubernetes-1.%d.*/bin/kubelet", cacheDir(), v.minor()))); packaged != nil {
		return packaged[0]
	}
	built := filepath.Join(v.dir(), "kubelet")
	if !exists(built) {
		log.Print("building the kubelet")
		v.makeModule()
		v.goCommand("build", "-mod=mod", quickBuild, "-ldflags=-s -w -X k8s.io/component-base/version.gitVersion="+v.kubernetes,
			"-o", built, "k8s.io/kubernetes/cmd/kubelet")
	}
	return built
}

// makeModule writes a go.mod that can import Kubernetes. Kubernetes requires its own libraries at v0.0.0 and
// replaces them with directories, which no other module can follow.
func (v version) makeModule() {
	check(os.MkdirAll(v.dir(), 0o755))
	name := filepath.Join(v.dir(), "go.mod")
	if exists(name) {
		return
	}
	theirs := strings.TrimSpace(string(v.goCommand("list", "-m", "-f", "{{.GoMod}}", "k8s.io/kubernetes@"+v.kubernetes)))
	var parsed struct {
		Replace []struct{ Old, New struct{ Path string } }
	}
	check(json.Unmarshal(v.goCommand("mod", "edit", "-json", theirs), &parsed))
	ours := fmt.Sprintf("module probe\n\ngo 1.26.0\n\nrequire k8s.io/kubernetes %s\n\n", v.kubernetes)
	for _, r := range parsed.Replace {
		if strings.HasPrefix(r.New.Path, "./") {
			ours += fmt.Sprintf("replace %s => %[1]s %s\n", r.Old.Path, cmp.Or(pins[v.kubernetes][r.Old.Path], v.libraries))
		}
	}
	check(os.WriteFile(name, []byte(ours), 0o644))
}

func (v version) goCommand(args ...string) []byte {
	cmd := exec.Command("go", args...)
	cmd.Dir = v.dir()
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	return output(cmd)
}

func output(cmd *exec.Cmd) []byte {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
