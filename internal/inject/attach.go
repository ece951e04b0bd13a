package inject

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/yamledit"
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
	files := []*yamledit.Node{fileNode(delivery.File{Path: delivery.IdentityPath, Permissions: "0644", Content: p.identity.layer()})}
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
	var list string
	for _, f := range spec.Items(kubeadmspec.FilesKey) {
		if f.Text("path") == delivery.ListPath {
			list = f.Text("content")
		}
	}
	return func(entry *yamledit.Node) bool {
		return delivery.IsAttachedFile(entry.Text("path"), list) || delivery.IsAttachedCommand(entry.Text())
	}
}

// attach puts the additions in the place of the entries that isOld is true of. Entries that are already right
// keep their text, however another tool has laid it out.
func attach(parent *yamledit.Node, isOld func(*yamledit.Node) bool, additions ...addition) {
	for _, a := range additions {
		entries := parent.Items(a.list)
		if len(entries) == 0 {
			parent.Set(a.list, yamledit.List(a.items...))
			continue
		}
		old := slices.DeleteFunc(slices.Clone(entries), func(n *yamledit.Node) bool { return !isOld(n) })
		place := entries[len(entries)-len(old):]
		if a.first {
			place = entries[:len(old)]
		}
		if slices.Equal(old, place) && slices.EqualFunc(old, a.items, (*yamledit.Node).Equal) {
			continue
		}
		for _, n := range old {
			n.Remove()
		}
		if list := parent.Get(a.list); a.first {
			list.Insert(0, a.items...)
		} else {
			list.Append(a.items...)
		}
	}
}

func nothing(*yamledit.Node) bool { return false }
