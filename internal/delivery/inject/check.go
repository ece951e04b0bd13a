package inject

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// checkWhole judges a kubeadm config with nodeagent in it.
func (r *run) checkWhole(t *target, p *pool, whole *kubeadmspec.Spec) {
	for _, problem := range whole.Check(t.controlPlane) {
		r.report(t.place(problem))
	}
	r.checkDataDisks(t, p)
	if t.controlPlane {
		r.checkEtcdDisk(t, p, whole.Node.Get("clusterConfiguration", "etcd"))
		r.checkTaints(t, p, whole.Node)
	}
}

func (r *run) checkEtcdDisk(t *target, p *pool, etcd *yamledit.Node) {
	dataDir := etcd.Get("local", "dataDir")
	dir := cmp.Or(dataDir.Text(), "/var/lib/etcd")
	if etcd.Get("external") != nil || yamledit.HasVariable(dir) {
		return
	}
	for _, d := range p.disks {
		if strings.Contains(d.Label+d.MountPoint, "etcd") && !strings.HasPrefix(dir+"/", d.MountPoint+"/") {
			r.report(withHint(t.problem(diag.Error, cmp.Or(dataDir, etcd), "etcd keeps its data in %s, not on the disk that nodeagent mounts on %s", dir, d.MountPoint),
				"set clusterConfiguration.etcd.local.dataDir to "+d.MountPoint+"/etcd"))
		}
	}
}

// checkDataDisks only warns, since a patch or a later step may attach more disks.
func (r *run) checkDataDisks(t *target, p *pool) {
	if t.machines == nil || !t.onAzure() {
		return
	}
	template := t.machines.node.Get("spec", "template")
	attached := cmp.Or(template.Get("spec", "dataDisks"), template.Get("dataDisks"), t.machines.node.Get("spec", "dataDisks")).Items()
	for _, d := range p.disks {
		if !slices.ContainsFunc(attached, func(disk *yamledit.Node) bool {
			lun := disk.Text("lun")
			return lun == strconv.Itoa(d.LUN) || lun == "" || yamledit.HasVariable(lun) // the provider numbers a disk that has no LUN
		}) {
			r.report(withHint(t.machines.problem(diag.Warning, nil, "it has no data disk at LUN %d, without which a node of %s does not join", d.LUN, t.name),
				"add one to dataDisks, for "+d.MountPoint))
		}
	}
}

// checkTaints is for a control plane, which kubeadm taints unless its own config has a list.
func (r *run) checkTaints(t *target, p *pool, spec *yamledit.Node) {
	if p.taints != nil && spec.Get("joinConfiguration", "nodeRegistration", "taints").IsNull() {
		r.report(withHint(t.problem(diag.Warning, nil, "it lists no taints, so kubeadm adds its control-plane taint to node.taints"),
			"to do without that one, write taints: [] under nodeRegistration in initConfiguration and joinConfiguration"))
	}
}

func (r *run) sizeOf(t *target, whole *kubeadmspec.Spec) kubeadmspec.Size {
	machine := kubeadmspec.Machine{ControlPlane: t.controlPlane, Version: t.kubernetes}
	if !r.Facts.Kubelet.Assumed {
		machine.Version = cmp.Or(machine.Version, r.Facts.Kubelet.Version)
	}
	if !yamledit.HasVariable(t.cluster) {
		machine.Cluster = t.cluster
	}
	if cluster := r.stream.find("Cluster", t.namespace, t.cluster); cluster != nil {
		machine.Endpoint = cluster.node.Text("spec", "controlPlaneEndpoint", "host")
	}
	return whole.Size(machine)
}

// reportSize gives each target's one line of success.
func (r *run) reportSize(t *target, size kubeadmspec.Size) {
	// A CA bundle or a certificate in a Secret that inject cannot see would fill this much.
	const margin = 8000
	unknown := ""
	if len(size.Unknown) > 0 {
		unknown = ", taking unseen Secrets to be short"
	}
	switch {
	case !t.onAzure():
		r.report(t.problem(diag.Note, nil, "has nodeagent; custom data: at most %d bytes%s", size.Total, unknown))
	case size.Total > customdata.Max:
		r.report(withHint(t.problem(diag.Error, nil, "%s: its custom data takes about %d bytes, and Azure allows %d; largest: %s",
			fault.TooLarge, size.Total, customdata.Max, customdata.Largest(size.Parts)), customdata.ShrinkHint))
	case size.Total > customdata.Max-margin && unknown != "":
		r.report(withHint(t.problem(diag.Warning, nil, "has nodeagent; custom data: at most %d of %d bytes%s", size.Total, customdata.Max, unknown),
			"give "+strings.Join(size.Unknown, ", ")+" in the input to have the size counted; largest: "+customdata.Largest(size.Parts)))
	default:
		r.report(t.problem(diag.Note, nil, "has nodeagent; custom data: at most %d of %d bytes%s", size.Total, customdata.Max, unknown))
	}
}
