package delivery

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// The limits in Cluster API's CRDs, and in Kubernetes.
const (
	maxAdditionalConfig    = 32768
	oldMaxAdditionalConfig = 10240
	maxTaints              = 100
	maxObjectName          = 253
	maxNamespace           = 63
)

// The bytes around our content in what Cluster API generates, rounded up.
const (
	ignitionOverhead     = 200
	ignitionFileOverhead = 100
	ignitionUnitOverhead = 30
	cloudFileOverhead    = 80
	cloudCommandOverhead = 8
	cloudIndent          = 6
)

// footprint is the room that a document takes in a VM's custom data.
type footprint struct {
	total int
	parts []customdata.Part
	// joined is set when Cluster API is certain to add kubeadm's part.
	joined bool
}

// kubeadmShare returns the least and the likely size of what else goes into custom data: kubeadm's config
// and script, azure.json, a few secrets and, on a control plane, four key pairs.
func kubeadmShare(controlPlane bool) (least, likely int) {
	if controlPlane {
		return 12000, 24000
	}
	return 1500, 8000
}

func (f footprint) check(controlPlane bool, r diag.Report) error {
	least, likely := kubeadmShare(controlPlane)
	switch {
	case f.total > customdata.Max:
		return refuse(fault.TooLarge, customdata.ShrinkHint, "the output takes %d bytes of custom data, and Azure allows %d; largest: %s",
			f.total, customdata.Max, customdata.Largest(f.parts))
	case f.joined && f.total+least > customdata.Max:
		return refuse(fault.TooLarge, customdata.ShrinkHint, "the output takes %d bytes of custom data, Cluster API adds at least %d, and Azure allows %d; largest: %s",
			f.total, least, customdata.Max, customdata.Largest(f.parts))
	case f.total+likely > customdata.Max:
		r.Warnf("the output takes %d bytes of custom data, kubeadm's part may add %d, and Azure allows %d; largest: %s",
			f.total, likely, customdata.Max, customdata.Largest(f.parts)).Hintf("%s", customdata.ShrinkHint)
	}
	return nil
}

// clusterAPIIgnitionFootprint estimates from above. Cluster API decodes each listed file and
// percent-encodes it; data URLs in additionalConfig stay as they are.
func clusterAPIIgnitionFootprint(p payload, listed, additional []file) footprint {
	f := footprint{total: ignitionOverhead, joined: true, parts: slices.Concat(partsOf(listed, customdata.PercentEncodedSize), partsOf(additional, dataURLSize))}
	for _, part := range f.parts {
		f.total += len(part.Name) + part.Size + ignitionFileOverhead
	}
	for _, name := range slices.Concat(p.enabled, p.masked) {
		f.total += len(name) + ignitionUnitOverhead
	}
	return f
}

func clusterAPICloudFootprint(p payload, commands []string) footprint {
	f := footprint{joined: true, parts: partsOf(p.files, cloudConfigSize)}
	for _, part := range f.parts {
		f.total += len(part.Name) + part.Size + cloudFileOverhead
	}
	for _, command := range commands {
		f.total += len(command) + cloudCommandOverhead
	}
	return f
}

func dataURLSize(content []byte) int { return len(dataURL(content)) }

func encodedSize(content []byte) int {
	text, _ := textOrBase64(content)
	return len(text)
}

func cloudConfigSize(content []byte) int {
	text, _ := textOrBase64(content)
	return len(text) + cloudIndent*(strings.Count(text, "\n")+1)
}

func partsOf(files []file, size func(content []byte) int) []customdata.Part {
	parts := make([]customdata.Part, len(files))
	for i, f := range files {
		parts[i] = customdata.Part{Name: f.path, Size: size(f.content)}
	}
	return parts
}
