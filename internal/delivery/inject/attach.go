package inject

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// addition is what nodeagent adds to one list of a kubeadm config.
type addition struct {
	list  string
	items []*yamledit.Node
	// first puts the items before the operator's, and not after them.
	first bool
}

// additions returns new nodes on each call.
func (r *run) additions(p *pool) []addition {
	files := []*yamledit.Node{fileNode(delivery.File{Path: paths.Identity, Permissions: "0644", Content: p.identity.layer()})}
	for _, f := range p.attachment.Files {
		if r.fileNodes[f] == nil {
			r.fileNodes[f] = yamledit.Reusable(fileNode(f))
		}
		files = append(files, r.fileNodes[f]())
	}
	all := []addition{
		{list: kubeadmspec.FilesKey, items: files},
		{list: kubeadmspec.PreKey, items: []*yamledit.Node{yamledit.Text(p.attachment.PreKubeadm)}},
	}
	if command := p.attachment.PostKubeadm; command != "" {
		all = append(all, addition{list: kubeadmspec.PostKey, items: []*yamledit.Node{yamledit.Text(command)}, first: true})
	}
	return all
}

// fileNode ends in a plain value: a block of text there would swallow an indented comment that follows it.
func fileNode(f delivery.File) *yamledit.Node {
	node := yamledit.Map().Set("path", yamledit.Text(f.Path))
	if f.Encoding != "" {
		node.Set("encoding", yamledit.Text(f.Encoding))
	}
	if f.Content != "" {
		node.Set("content", yamledit.Text(f.Content))
	}
	if secret := f.ContentFrom.Secret; secret.Name != "" {
		node.Set("contentFrom", yamledit.Map().Set("secret", yamledit.Map().Set("name", yamledit.Text(secret.Name)).Set("key", yamledit.Text(secret.Key))))
	}
	return node.Set("permissions", yamledit.Text(f.Permissions))
}

// attachedTo returns a test for the entries that an earlier run has put into a kubeadm config.
func attachedTo(spec *yamledit.Node) func(*yamledit.Node) bool {
	list := findFile(spec, delivery.ListPath).Text("content")
	return func(entry *yamledit.Node) bool {
		return delivery.IsAttachedFile(entry.Text("path"), list) || delivery.IsAttachedCommand(entry.Text())
	}
}

// attach puts the additions in the place of the entries that isOld is true of.
func attach(parent *yamledit.Node, isOld func(*yamledit.Node) bool, additions ...addition) {
	for _, a := range additions {
		own := slices.DeleteFunc(slices.Clone(parent.Items(a.list)), isOld)
		if a.first {
			setList(parent, a.list, slices.Concat(a.items, own))
		} else {
			setList(parent, a.list, slices.Concat(own, a.items))
		}
	}
}

// setList takes entries of the list itself, in their order, and new ones. A list that already has those values
// keeps its text, however another tool has laid it out.
func setList(parent *yamledit.Node, key string, wanted []*yamledit.Node) {
	entries := parent.Items(key)
	switch {
	case slices.EqualFunc(entries, wanted, (*yamledit.Node).Equal):
	case len(entries) == 0:
		parent.Set(key, yamledit.List(wanted...))
	default:
		for _, entry := range entries {
			if !slices.Contains(wanted, entry) {
				entry.Remove()
			}
		}
		for i, entry := range wanted {
			if entry.Parent() == nil {
				parent.Get(key).Insert(i, entry)
			}
		}
	}
}

func nothing(*yamledit.Node) bool { return false }

func findFile(spec *yamledit.Node, path string) *yamledit.Node {
	for _, f := range spec.Items(kubeadmspec.FilesKey) {
		if f.Text("path") == path {
			return f
		}
	}
	return nil
}
