//go:build !race

// Package secrets plants random secrets wherever a node could hold one, and looks for them in all that nodeagent says.
// It is left out under the race detector, which would take minutes and has nothing to find here.
package secrets

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/cli"
)

var (
	seed = flag.Uint64("seed", 1, "the seed of the secrets")
	full = flag.Bool("full", false, "try every shape at every place, and every command")
)

// secret is random text in one of the shapes. Its core is what gives it away.
type secret struct{ text, core string }

var shapes = []string{
	"%s", "//%s", "/%s==", "%s.%[1]s", "%s=%[1]s", "%s:%[1]s", "%s,%[1]s", "-%s", "Bearer %s", "pa ss  %s", "'%s\"\\&", "é%s$", "%s\n%[1]s\n",
	"user:%s@host.invalid", "user:%s@shared.invalid:3128", "https://user:%s@host.invalid:443/", "https://host.invalid/a?sig=%s",
	"https://host.invalid/%s", "%s" + strings.Repeat("%[1]s", 6),
}

var alphabets = []string{
	"0123456789abcdef", "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz0123456789",
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", "0123456789",
}

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(*seed, 0))} }

func (g generator) shaped(shape string) secret {
	alphabet := alphabets[g.IntN(len(alphabets))]
	core := make([]byte, 18+g.IntN(15))
	for i := range core {
		core[i] = alphabet[g.IntN(len(alphabet))]
	}
	return secret{fmt.Sprintf(shape, core), string(core)}
}

// some returns n of the choices at random, or with -full all of them.
func (g generator) some(n int, choices []string) []string {
	choices = slices.Clone(choices)
	g.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	if *full {
		return choices
	}
	return choices[:n]
}

// find returns the surroundings of a part of the secret, in either case or in base64, or "".
func (s secret) find(output string) string {
	forms := []string{s.core[:10], s.core[len(s.core)-10:]}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(s.core[shift:shift+9])))
	}
	output = strings.ToLower(output)
	for _, form := range forms {
		if i := strings.Index(output, strings.ToLower(form)); i >= 0 {
			return output[max(0, i-160):min(len(output), i+80)]
		}
	}
	return ""
}

func wantHidden(t *testing.T, where, output string, secrets ...secret) {
	t.Helper()
	for _, s := range secrets {
		if line := s.find(output); line != "" {
			t.Errorf("%s: %q shows in: %q", where, s.text, line)
		}
	}
}

// result is what a command wrote. A bundle comes unpacked.
type result struct {
	stdout, stderr string
	refused        bool
}

func (r result) String() string { return r.stdout + r.stderr }

// nodeagent runs a command line in which DIR stands for dir.
func nodeagent(t *testing.T, dir, command string) result {
	t.Helper()
	args := strings.Fields(command)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "DIR", dir)
	}
	var stdout, stderr bytes.Buffer
	code := cli.Main(args, nil, &stdout, &stderr)
	if strings.Contains(stderr.String(), "unknown flag") || strings.Contains(stderr.String(), "unknown command") {
		t.Fatalf("%s says: %s", command, &stderr)
	}
	return result{unpacked(stdout.Bytes()), stderr.String(), code == cli.ExitRefused}
}

func unpacked(data []byte) string {
	if archive, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(archive) // what was read is searched all the same
	}
	return string(data)
}

const (
	onRoot  = " --root DIR --cpus=4 --memory=16Gi"
	collect = "bundle --file -" + onRoot
)

// nodeCommands has those that only look before those that change the tree.
var nodeCommands = []string{
	"plan" + onRoot, "plan -o json" + onRoot, "verify --cis" + onRoot, "verify --cis -o json" + onRoot, "status" + onRoot, "status -o json" + onRoot,
	"reserve" + onRoot, "reserve -o json" + onRoot, collect,
	"hook teleport-init --root DIR", "hook pre-kubelet" + onRoot, "hook post-kubeadm" + onRoot, "hook boot" + onRoot,
	"apply" + onRoot, "apply -o json" + onRoot, "rollback --dry-run --root DIR", "rollback --dry-run -o json --root DIR",
}

// said returns what the commands say of a tree, and the report that they have stored.
func said(t *testing.T, dir string, commands ...string) string {
	t.Helper()
	var all strings.Builder
	for _, command := range commands {
		all.WriteString(nodeagent(t, dir, command).String())
	}
	stored, _ := os.ReadFile(dir + report.LastChange) // some runs store none
	return all.String() + string(stored)
}
