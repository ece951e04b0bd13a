package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/charset"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/fault"
)

const maxCustomData = 65535 // Azure's, before base64

// The limits in Cluster API's CRDs, and in Kubernetes.
const (
	maxFileContent         = 10240
	maxAdditionalConfig    = 32768
	oldMaxAdditionalConfig = 10240
	maxFiles               = 200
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

const shrinkHint = "keep only the certificates that are needed, or bake large files into the image"

// footprint is the room that a document takes in a VM's custom data.
type footprint struct {
	total int
	parts []part
	// joined is set when Cluster API is certain to add kubeadm's part.
	joined bool
}

type part struct {
	path string
	size int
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
	case f.total > maxCustomData:
		return refuse(fault.TooLarge, shrinkHint, "the output takes %d bytes of custom data, and Azure allows %d; largest: %s",
			f.total, maxCustomData, largest(f.parts))
	case f.joined && f.total+least > maxCustomData:
		return refuse(fault.TooLarge, shrinkHint, "the output takes %d bytes of custom data, Cluster API adds at least %d, and Azure allows %d; largest: %s",
			f.total, least, maxCustomData, largest(f.parts))
	case f.total+likely > maxCustomData:
		r.Warnf("the output takes %d bytes of custom data, kubeadm's part may add %d, and Azure allows %d; largest: %s",
			f.total, likely, maxCustomData, largest(f.parts)).Hintf("%s", shrinkHint)
	}
	return nil
}

// clusterAPIIgnitionFootprint estimates from above. Cluster API decodes each listed file and
// percent-encodes it; data URLs in additionalConfig stay as they are.
func clusterAPIIgnitionFootprint(p payload, listed, additional []file) footprint {
	f := footprint{total: ignitionOverhead, joined: true, parts: slices.Concat(partsOf(listed, percentEncodedSize), partsOf(additional, dataURLSize))}
	for _, part := range f.parts {
		f.total += len(part.path) + part.size + ignitionFileOverhead
	}
	for _, name := range slices.Concat(p.enabled, p.masked) {
		f.total += len(name) + ignitionUnitOverhead
	}
	return f
}

func clusterAPICloudFootprint(p payload, commands []string) footprint {
	f := footprint{joined: true, parts: partsOf(p.files, cloudConfigSize)}
	for _, part := range f.parts {
		f.total += len(part.path) + part.size + cloudFileOverhead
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

func percentEncodedSize(content []byte) int {
	size := len(content)
	for _, c := range content {
		if !charset.Only(string(rune(c)), "-_.!~*'()") {
			size += 2
		}
	}
	return size
}

func partsOf(files []file, size func(content []byte) int) []part {
	parts := make([]part, len(files))
	for i, f := range files {
		parts[i] = part{f.path, size(f.content)}
	}
	return parts
}

// largest names the three largest parts.
func largest(parts []part) string {
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(b.size, a.size) })
	var names []string
	for _, p := range parts[:min(len(parts), 3)] {
		names = append(names, fmt.Sprintf("%s (%d)", p.path, p.size))
	}
	return strings.Join(names, ", ")
}
