package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// version is a content that nodeagent has given a file, or would.
type version struct {
	sum string
	// display is empty for a content without secrets. For a stored version, content is not known.
	display, content []byte
}

// fileItems takes the files that nodeagent manages, and the drop-ins of others beside them.
func fileItems(n *agent.Snapshot) []item {
	versions := map[string][]version{}
	if n.Compiled() {
		for _, f := range slices.Concat(n.Resolved.Node.Files, n.Resolved.Teleport.Files) {
			versions[f.Path] = append(versions[f.Path], version{checksum(f.Content), f.Display, f.Content})
		}
	}
	for _, owned := range n.State.Files {
		versions[owned.Path] = append(versions[owned.Path], version{sum: owned.SHA256, display: owned.Display})
	}
	others, _ := n.Root.Glob(kubeletflags.ConfigDir + "/*.conf")
	for _, unit := range []string{desired.Containerd, desired.Kubelet} {
		for _, f := range unitconf.Files(n.Root, unit) {
			others = append(others, f.Path)
		}
	}
	names := slices.AppendSeq(others, maps.Keys(versions))
	slices.Sort(names)
	var list []item
	for _, name := range slices.Compact(names) {
		list = append(list, item{path.Join("files", name), func(context.Context) (string, error) { return show(n, name, versions[name]) }})
	}
	return list
}

func show(n *agent.Snapshot, name string, versions []version) (string, error) {
	if ext := path.Ext(name); name == paths.TeleportToken || ext == ".key" || ext == ".pem" {
		return "", errors.New("keys and tokens are never collected")
	}
	if slices.ContainsFunc(versions, func(v version) bool { return string(v.display) == desired.AllSecret }) {
		return "", errors.New("secret files are never collected")
	}
	content, err := n.Root.ReadFile(name)
	switch {
	case tree.Absent(err):
		return "", errNone
	case err != nil:
		return "", err
	case len(content) > maxEntry:
		return "", errors.New("it is too large")
	}
	sum := checksum(content)
	var safe [][]byte
	for _, v := range versions {
		switch {
		case v.sum == sum && len(v.display) > 0:
			return string(v.display), nil
		case v.sum == sum:
			return string(content), nil
		case len(v.display) > 0:
			safe = append(safe, v.display)
		default:
			safe = append(safe, v.content)
		}
	}
	return n.Redactor.Opaque(content, safe...), nil
}

func checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
