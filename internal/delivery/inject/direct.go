package inject

import (
	"cmp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/takeover"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// injectDirectly adds to the object's own lists.
func (r *run) injectDirectly(t *target) {
	node := mapAt(t.node, t.specPath()...)
	if node == nil {
		r.report(t.problem(diag.Error, t.node.Get("spec"), "%s is not a map", strings.Join(t.specPath(), ".")))
		return
	}
	isOld := attachedTo(node)
	own, p := r.poolOf(t, node, isOld)
	if p == nil {
		return
	}
	for _, f := range p.attachment.Files {
		if strings.Contains(f.ContentFrom.Secret.Name, "{{") {
			r.report(withHint(t.problem(diag.Error, nil, "only a ClusterClass can fill in the Secret name %q", f.ContentFrom.Secret.Name),
				"give the name itself, or choose the ClusterClass with --only"))
			return
		}
	}
	if download := findFile(node, delivery.DownloadPath); download != nil && isOld(download) && r.Binary.URL == "" {
		r.report(lostDownload(t, download))
	}
	// Ours go in first, so that a list which loses all of the operator's entries keeps its place.
	attach(node, isOld, r.additions(p)...)
	r.takeOver(t, own, p.jobs.Find(own))
	whole := own.Current()
	r.checkWhole(t, p, whole)
	r.reportSize(t, r.sizeOf(t, whole))
	if r.Autoscaler {
		r.annotatePools(t, whole, p.identity)
	}
}

func findFile(spec *yamledit.Node, path string) *yamledit.Node {
	for _, f := range spec.Items(kubeadmspec.FilesKey) {
		if f.Text("path") == path {
			return f
		}
	}
	return nil
}

func lostDownload(t *target, at *yamledit.Node) diag.Problem {
	return withHint(t.problem(diag.Warning, at, "its nodes will no longer download nodeagent, so their image must have it"),
		"give --binary-url and --binary-sha512 on every run")
}

// read takes apart a kubeadm config of the target's.
func (r *run) read(t *target, node *yamledit.Node, skip func(*yamledit.Node) bool) (*kubeadmspec.Spec, bool) {
	spec, problems := kubeadmspec.Read(node, func(name, key string) ([]byte, bool) { return r.stream.secret(t.namespace, name, key) }, skip)
	for _, p := range problems {
		r.report(t.place(p))
	}
	return spec, len(problems) == 0
}

// takeOver removes the overlaps or, without --replace, refuses those that conflict.
func (r *run) takeOver(t *target, spec *kubeadmspec.Spec, overlaps []takeover.Overlap) {
	var remove []*yamledit.Node
	needless := 0
	for _, f := range overlaps {
		switch {
		case f.Mixed && f.Conflict:
			r.reportUnremovable(t, f, cmp.Or(f.Hint, "it does other work too, so --replace leaves it: take that part out yourself"))
		case f.Mixed:
		case f.MoveTo != "":
			r.move(t, f)
		case r.Replace && !f.Loss.IsZero():
			remove = append(remove, f.Node)
			r.report(t.problem(diag.Warning, f.Node, "removed %s: %s; %s", f.What, f.Why, f.Loss))
		case r.Replace:
			remove = append(remove, f.Node)
			r.report(t.problem(diag.Note, f.Node, "removed %s: %s", f.What, f.Why))
		case f.Conflict:
			r.report(withHint(t.problem(diag.Error, f.Node, "%s conflicts with nodeagent: %s", f.What, f.Why), "remove it, or add --replace"))
		default:
			needless++
		}
	}
	if needless > 0 {
		r.report(t.problem(diag.Note, nil, "nodeagent makes %d of its entries needless; --replace removes them", needless))
	}
	if err := spec.Remove(remove...); err != nil {
		r.report(withHint(t.problem(diag.Error, nil, "cannot edit additionalConfig: %v", err), "remove the entries named above yourself"))
	}
}

// move has a file's entry deliver a secret file of the config, from which nodeagent writes it.
func (r *run) move(t *target, f takeover.Overlap) {
	if f.Loss.IsZero() {
		r.report(t.problem(diag.Note, f.Node, "moved %s to %s: %s", f.What, f.MoveTo, f.Why))
	} else {
		r.report(t.problem(diag.Warning, f.Node, "moved %s to %s: %s; %s", f.What, f.MoveTo, f.Why, f.Loss))
	}
	f.Node.Set("path", yamledit.Text(f.MoveTo)).Set("permissions", yamledit.Text("0600"))
	for _, key := range []string{"owner", "append"} {
		if entry := f.Node.Get(key); entry != nil {
			entry.Remove()
		}
	}
}

// reportUnremovable only warns of a command, of which one cannot be sure.
func (r *run) reportUnremovable(t *target, f takeover.Overlap, hint string) {
	severity := diag.Error
	if f.Guess {
		severity = diag.Warning
	}
	r.report(withHint(t.problem(severity, f.Node, "%s conflicts with nodeagent: %s", f.What, f.Why), hint))
}
