package inject

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// hashSuffix is unlike a chart's own hash, which stays a part of the name.
var hashSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-na[0-9a-f]{8}$`) })

// baseName is the name without what an earlier --hash-names has added.
func (o *object) baseName() string { return hashSuffix().ReplaceAllString(o.name, "") }

// rename names each template by its content, and updates the references. Without --hash-names it warns where
// the old name will not do.
func (r *run) rename(targets []*target) {
	for _, t := range targets {
		changed := t.node.Get("spec").Changed()
		hashed := t.name != t.baseName()
		switch {
		case !t.canBeRenamed():
		case !r.HashNames && changed && t.kind == delivery.KubeadmControlPlaneTemplate:
			r.report(withHint(t.problem(diag.Warning, nil, "Cluster API refuses a change to one that already exists"), "add --hash-names"))
		case !r.HashNames && changed && hashed:
			r.report(withHint(t.problem(diag.Warning, nil, "its content changes but its name does not, so no machine is replaced"), "add --hash-names"))
		case r.HashNames && (t.slot == nil || changed || hashed): // a ClusterClass rolls its pools by itself
			r.renameByContent(t)
		}
	}
}

// canBeRenamed is false where a new name would be a new control plane, or a Machine's reference cannot change.
func (o *object) canBeRenamed() bool {
	return o.kind != delivery.KubeadmControlPlane && !slices.ContainsFunc(o.references, func(ref reference) bool { return ref.from.kind == "Machine" })
}

func (r *run) renameByContent(t *target) {
	hash := sha256.Sum256(appendValue(nil, t.node.Get("spec")))
	name := fmt.Sprintf("%s-na%x", t.baseName(), hash[:4])
	node := t.node.Get("metadata", "name")
	if node == nil || name == node.Text() {
		return
	}
	node.SetText(name)
	for _, ref := range t.references {
		ref.node.Get("name").SetText(name)
	}
	p := t.problem(diag.Note, nil, "renamed to %s", name)
	switch {
	case len(t.references) == 0:
		p.Severity = diag.Warning
		p.Hint = "nothing in the input refers to it, so change the references yourself"
	case t.kind == delivery.KubeadmConfig && t.onAzure():
		p.Hint = "the Azure provider does not replace a MachinePool's instances for that; delete their Machines one at a time"
	}
	r.report(p)
}

// appendValue spells a value the same however its YAML is laid out. Changing it would roll every pool.
func appendValue(out []byte, n *yamledit.Node) []byte {
	out = append(append(out, n.Text()...), 0)
	for _, child := range slices.SortedStableFunc(slices.Values(n.Items()), func(a, b *yamledit.Node) int { return cmp.Compare(a.Key, b.Key) }) {
		out = appendValue(append(append(out, child.Key...), 0), child)
	}
	return append(out, 1)
}
