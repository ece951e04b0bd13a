// Package memory sets up huge pages and swap.
//
// All of it is settings of the kernel, which nodeagent.service makes on each boot. So no unit has to be known
// before the first boot, and they are in force before containerd and the kubelet start.
package memory

import (
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Config is the memory section.
type Config struct {
	HugePages            map[string]string `json:"hugePages,omitempty" doc:"By page size, such as 2Mi or 1Gi, the memory to keep in such pages: an amount such as 1Gi, or a share of the machine's such as 10%."`
	TransparentHugePages string            `json:"transparentHugePages,omitempty" enum:"always,madvise,never" doc:"When the kernel gives ordinary memory huge pages by itself. Default: as the image has it."`
	Swap                 Swap              `json:"swap,omitzero" doc:"A swap file, with the kubelet's settings for it."`
}

// Swap is the swap file.
type Swap struct {
	Size string `json:"size,omitempty" doc:"The file's size, such as 4Gi. Default: 0, which is no swap."`
}

const (
	// maxBytes lies far beyond any machine, and keeps sums from overflowing.
	maxBytes = 1 << 56

	transparentDir = "/sys/kernel/mm/transparent_hugepage"
)

// Needs names the files that Render looks at.
func (c Config) Needs() facts.Needs {
	if c.TransparentHugePages == "" {
		return facts.Needs{}
	}
	return facts.Needs{Exist: []string{transparentDir}}
}

// Share tells the kubelet's feature what the machine will have. Render reports the problems.
func (c Config) Share(in *feature.Input) {
	in.HugePages = c.pools(*in, diag.NewReport())
	in.SwapBytes = c.Swap.bytes(*in, diag.NewReport())
}

// Render validates the section and adds it to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	for _, pool := range c.pools(in, r.At("hugePages")) {
		if pool.Key != "" {
			out.Sysctls = append(out.Sysctls, desired.Sysctl{Key: pool.Key, Value: strconv.FormatInt(pool.Pages, 10), PageBytes: pool.PageBytes})
		}
	}
	c.renderTransparent(in, out, r.At("transparentHugePages"))
	// No swap is a setting too, so that the file goes even if the state is lost.
	size := quantity.FormatBytes(c.Swap.bytes(in, r.At("swap", "size")))
	out.Sysctls = append(out.Sysctls, desired.Sysctl{Key: desired.SwapSize, Value: size})
}

func (c Config) renderTransparent(in feature.Input, out *desired.State, r diag.Report) {
	modes := []string{"always", "madvise", "never"}
	switch mode := c.TransparentHugePages; {
	case mode == "":
	case !slices.Contains(modes, mode):
		r.Errorf("%q is not a mode of transparent huge pages", mode).Suggest(mode, modes)
	case !in.Facts.Live || in.Facts.Exists(transparentDir):
		out.Sysctls = append(out.Sysctls, desired.Sysctl{Key: desired.TransparentHugePages, Value: mode})
	case mode != "never":
		refuse(in, r, "it is left out", "this kernel has no transparent huge pages").Hintf("remove the key")
	}
}

// refuse reports what this machine cannot take. For a stored config that is a warning, which ends in what happens instead.
func refuse(in feature.Input, at diag.Report, instead, format string, args ...any) *diag.Problem {
	if in.Lenient {
		return at.Warnf(format+"; %s", append(args, instead)...)
	}
	return at.Errorf(format, args...)
}

func readBytes(text string, at diag.Report) (bytes int64, ok bool) {
	bytes, err := quantity.Bytes(text)
	switch {
	case err != nil:
		quantity.Report(err, at)
	case bytes > maxBytes:
		at.Errorf("%q is more than any machine has", text).Hintf("check the unit")
	default:
		return bytes, true
	}
	return 0, false
}
