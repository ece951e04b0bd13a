package feature

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Files runs one feature by itself, for the entry points of pkg/. It returns the files by path, or all errors.
func Files(m node.Machine, render func(Input, *desired.State, diag.Report)) ([]node.File, error) {
	kubelet, kubeletErr := facts.ParseVersion(cmp.Or(m.KubeletVersion, facts.DefaultKubelet.String()))
	containerd, containerdErr := facts.ParseVersion(cmp.Or(m.ContainerdVersion, facts.DefaultContainerd.String()))
	if err := errors.Join(kubeletErr, containerdErr); err != nil {
		return nil, err
	}
	machine := facts.Facts{
		CPUs: m.CPUs, MemoryBytes: m.MemoryBytes,
		Kubelet: facts.Program{Version: kubelet}, Containerd: facts.Program{Version: containerd},
	}
	var state desired.State
	report := diag.NewReport()
	render(Input{Facts: machine}, &state, report)

	var errs []error
	for _, problem := range report.Problems().Errors() {
		errs = append(errs, errors.New(problem.String()))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	var files []node.File
	for _, f := range state.Files {
		if !f.Seed || f.Content != nil {
			files = append(files, node.File{Path: f.Path, Mode: f.Mode, Content: f.Content})
		}
	}
	slices.SortFunc(files, func(a, b node.File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}
