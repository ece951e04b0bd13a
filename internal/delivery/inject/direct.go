package inject

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery"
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

func lostDownload(t *target, at *yamledit.Node) diag.Problem {
	return withHint(t.problem(diag.Warning, at, "its nodes will no longer download nodeagent, so their image must have it"),
		"give --binary-url and --binary-sha512 on every run")
}
