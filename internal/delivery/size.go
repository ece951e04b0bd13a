package delivery

import (
	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// The limits in Cluster API's CRDs, and in Kubernetes.
const (
	maxAdditionalConfig    = 32768
	oldMaxAdditionalConfig = 10240
	maxTaints              = 100
	maxSecretKey           = 253
)

// The bytes around our content in what Cluster API generates, rounded up.
const (
	ignitionOverhead     = 200
	ignitionFileOverhead = 100
	ignitionUnitOverhead = 30
	cloudFileOverhead    = 80
	cloudCommandOverhead = 8
)

// kubeadmShare returns the least and the likely size of what else goes into custom data: kubeadm's config
// and script, azure.json, a few secrets and, on a control plane, four key pairs.
func kubeadmShare(controlPlane bool) (least, likely int) {
	if controlPlane {
		return 12000, 24000
	}
	return 1500, 8000
}

// checkSize knows that Cluster API is certain to add kubeadm's part, and that in other formats the operator may.
func checkSize(size customdata.Size, controlPlane, isClusterAPI bool, r diag.Report) error {
	least, likely := kubeadmShare(controlPlane)
	switch {
	case size.Total > customdata.Max:
		return refuse(fault.TooLarge, customdata.ShrinkHint, "the output takes %d bytes of custom data, and Azure allows %d; largest: %s",
			size.Total, customdata.Max, customdata.Largest(size.Parts))
	case isClusterAPI && size.Total+least > customdata.Max:
		return refuse(fault.TooLarge, customdata.ShrinkHint, "the output takes %d bytes of custom data, Cluster API adds at least %d, and Azure allows %d; largest: %s",
			size.Total, least, customdata.Max, customdata.Largest(size.Parts))
	case size.Total+likely > customdata.Max:
		r.Warnf("the output takes %d bytes of custom data, kubeadm's part may add %d, and Azure allows %d; largest: %s",
			size.Total, likely, customdata.Max, customdata.Largest(size.Parts)).Hintf("%s", customdata.ShrinkHint)
	}
	return nil
}

// estimate adds up, from above, what Cluster API makes of files and of other things, each kind with its overhead.
func estimate(files []customdata.Part, perFile int, others []string, perOther int) customdata.Size {
	size := customdata.Size{Parts: files}
	for _, part := range files {
		size.Total += len(part.Name) + part.Size + perFile
	}
	for _, text := range others {
		size.Total += len(text) + perOther
	}
	return size
}

func dataURLSize(content []byte) int { return len(dataURL(content)) }

func encodedSize(content []byte) int {
	text, _ := textOrBase64(content)
	return len(text)
}

func cloudConfigSize(content []byte) int {
	text, _ := textOrBase64(content)
	return customdata.IndentedSize([]byte(text))
}

// listedCloudConfigSize knows that a file in parts is base64, whatever it holds.
func listedCloudConfigSize(content []byte) (size int) {
	for _, entry := range inParts(file{content: content}) {
		size += customdata.IndentedSize([]byte(entry.Content))
	}
	return size
}

// partsOverhead is what the entries of files in parts add.
func partsOverhead(entries []File, perFile int) (size int) {
	for _, entry := range entries {
		if wholePath(entry.Path) != entry.Path {
			size += len(entry.Path) + perFile
		}
	}
	return size
}

func partsOf(files []file, size func(content []byte) int) []customdata.Part {
	parts := make([]customdata.Part, len(files))
	for i, f := range files {
		parts[i] = customdata.Part{Name: f.path, Size: size(f.content)}
	}
	return parts
}
