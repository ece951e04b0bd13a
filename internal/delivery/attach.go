package delivery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	// ListPath names the attached files, one on each line. The gate checks them, and the next inject replaces them.
	ListPath = "/etc/nodeagent/delivered"
	// DownloadPath holds the download's settings. It is among them if the node downloads the binary.
	DownloadPath = "/etc/nodeagent/fetch.env"

	// Ignition enables units the same way, through 20-ignition.preset.
	presetPath = "/etc/systemd/system-preset/10-nodeagent.preset"
)

// Attachment is nodeagent's part of an operator's own kubeadm config. It is the same for Ignition and for
// cloud-config, since a ClusterClass may choose between them for each cluster.
type Attachment struct {
	// Files lacks paths.Identity, which differs from pool to pool and is the caller's to add.
	Files []File
	// Paths are the files as the node will have them, paths.Identity included.
	Paths []string
	// PreKubeadm is the last of the preKubeadmCommands. PostKubeadm, if set, is the first of the others.
	PreKubeadm, PostKubeadm string
}

// Attach returns the files and commands that deliver the input, and warnings that never hold a secret. It
// refuses as Render does.
func Attach(in Input, secrets Secrets) (Attachment, diag.Problems, error) {
	p, err := newPayload(in)
	if err != nil {
		return Attachment{}, nil, err
	}
	r := diag.NewReport()
	fromSecrets, err := p.takeFromSecrets(secrets, r)
	if err != nil {
		return Attachment{}, nil, err
	}
	warnOfUndelivered(in, pathsOf(fromSecrets), true, r)

	p.addJoinUnit()
	p.addPreset()
	p.holdMasked()
	p.holdKubelet()
	p.files = append(p.files, file{gatePath, 0o644, gateScript(p)})

	a := Attachment{Files: fromSecrets, Paths: append(pathsOf(fromSecrets), paths.Identity), PreKubeadm: gateCommand()}
	for _, f := range p.files {
		a.Paths = append(a.Paths, f.path)
		a.Files = append(a.Files, inParts(f)...)
	}
	slices.Sort(a.Paths)
	list := file{ListPath, 0o644, []byte(strings.Join(a.Paths, "\n") + "\n")}.listed()
	a.Files = append(a.Files, list)
	a.Paths = append(a.Paths, ListPath)
	if len(list.Content) > customdata.MaxFileContent {
		return Attachment{}, nil, refuse(fault.TooLarge, "bake some secret files into the image", "%d files are too many to deliver", len(a.Paths))
	}
	slices.SortStableFunc(a.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	if in.Node.IsControlPlane() {
		// Also where it has nothing to do, so that which lists the object has depends on the object alone.
		a.PostKubeadm = postKubeadmIfJoined
	}
	return a, r.Problems(), checkPaths(sortedSet(slices.Concat(a.Paths, pathsOf(a.Files))))
}

// IsAttachedFile reports whether path is one that Attach gave, by the content of the ListPath beside it.
func IsAttachedFile(path, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if path == listed || wholePath(path) == listed || path == ListPath {
			return true
		}
	}
	return false
}

// IsAttachedCommand reports whether a command is one that Attach gave, in any release.
func IsAttachedCommand(command string) bool {
	return strings.HasPrefix(command, "test -f "+gatePath+" ") || command == postKubeadmIfJoined
}

func (p *payload) addPreset() {
	var preset []byte
	for _, name := range p.enabled {
		preset = append(preset, "enable "+name+"\n"...)
	}
	p.files = append(p.files, file{presetPath, 0o644, preset})
}

// holdMasked keeps the units that nodeagent will mask from starting before it has run. A mask is a link, which
// files cannot hold. The file in the condition is written in the same transaction as the masks.
func (p *payload) holdMasked() {
	for _, name := range p.masked {
		p.add(unitfile.File(name+".d/50-nodeagent-wait.conf",
			unitfile.Option{Section: "Unit", Name: "ConditionPathExists", Value: kubeletflags.EnvFile}))
	}
}

// holdKubelet spares a boot the starts of the kubelet that can only fail: before Flatcar has queued the start of
// containerd, which is a system extension, and before kubeadm has written the kubelet's config and starts it itself.
func (p *payload) holdKubelet() {
	p.add(unitfile.File(desired.Kubelet+".d/50-nodeagent-wait.conf",
		unitfile.Option{Section: "Unit", Name: "After", Value: "ensure-sysext.service"},
		unitfile.Option{Section: "Unit", Name: "ConditionPathExists", Value: "|!" + paths.KubeadmConfig},
		unitfile.Option{Section: "Unit", Name: "ConditionPathExists", Value: "|" + paths.KubeletConfig}))
}
