package kubelet

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// dropIn is the part of KubeletConfiguration that nodeagent sets. Kubernetes' own type would also write
// zero values, and those would override kubeadm's settings.
type dropIn struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	MaxPods        int               `json:"maxPods"`
	KubeReserved   map[string]string `json:"kubeReserved,omitempty"`
	SystemReserved map[string]string `json:"systemReserved,omitempty"`

	EvictionHard              map[string]string `json:"evictionHard"`
	EvictionSoft              map[string]string `json:"evictionSoft"`
	EvictionSoftGracePeriod   map[string]string `json:"evictionSoftGracePeriod"`
	EvictionMinimumReclaim    map[string]string `json:"evictionMinimumReclaim"`
	EvictionMaxPodGracePeriod int               `json:"evictionMaxPodGracePeriod"`

	ImageGCHighThresholdPercent int    `json:"imageGCHighThresholdPercent"`
	ImageGCLowThresholdPercent  int    `json:"imageGCLowThresholdPercent"`
	ImageMinimumGCAge           string `json:"imageMinimumGCAge,omitempty"`
	ImageMaximumGCAge           string `json:"imageMaximumGCAge,omitempty"`

	ShutdownGracePeriod             string `json:"shutdownGracePeriod"`
	ShutdownGracePeriodCriticalPods string `json:"shutdownGracePeriodCriticalPods"`

	FeatureGates map[string]bool `json:"featureGates,omitempty"`

	FailSwapOn *bool `json:"failSwapOn,omitempty"`

	// The rest are defaults, which kubelet.config may override.
	MemorySwap *memorySwap `json:"memorySwap,omitempty"`

	CgroupDriver            string `json:"cgroupDriver"`
	ProtectKernelDefaults   bool   `json:"protectKernelDefaults"`
	KernelMemcgNotification bool   `json:"kernelMemcgNotification"`
	SerializeImagePulls     bool   `json:"serializeImagePulls"`

	Authentication struct {
		Anonymous struct {
			Enabled bool `json:"enabled"`
		} `json:"anonymous"`
	} `json:"authentication"`
	Authorization struct {
		Mode string `json:"mode"`
	} `json:"authorization"`
	MakeIPTablesUtilChains bool     `json:"makeIPTablesUtilChains"`
	RotateCertificates     bool     `json:"rotateCertificates"`
	TLSCipherSuites        []string `json:"tlsCipherSuites"`
}

const cgroupDriver = "systemd" // containerd's

func defaultDropIn() dropIn {
	d := dropIn{
		APIVersion:              "kubelet.config.k8s.io/v1beta1",
		Kind:                    "KubeletConfiguration",
		KubeReserved:            map[string]string{},
		SystemReserved:          map[string]string{},
		FeatureGates:            map[string]bool{},
		CgroupDriver:            cgroupDriver,
		ProtectKernelDefaults:   true,
		KernelMemcgNotification: true,
		MakeIPTablesUtilChains:  true,
		RotateCertificates:      true,
		// Those on the CIS benchmark's list that have forward secrecy.
		TLSCipherSuites: []string{
			"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
			"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
			"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
		},
	}
	d.Authorization.Mode = "Webhook"
	return d
}

func (d dropIn) object() (o kubeletapi.Object) {
	_ = json.Unmarshal(marshal(d), &o) // an object that was just encoded
	return o
}

// writeDropIn returns the file, and the settings in it. It is JSON, in which no string can pass for another type.
func (r *renderer) writeDropIn() (settings kubeletapi.Object, content []byte) {
	settings = r.dropIn.object()
	settings.Merge(r.passed)
	if !r.release.Has(kubeletapi.DropInKeepsZeros) { // this kubelet puts in its own defaults
		zeros, _ := kubeletapi.Object(r.cfg.Config).Zeros()
		maps.DeleteFunc(zeros, func(name string, _ json.RawMessage) bool { return r.passed[name] == nil })
		settings.Merge(zeros)
	}
	file := desired.File{Path: kubeletflags.ConfigFile, Mode: 0o600, Content: marshal(settings), Effects: restartKubelet()}
	shown := maps.Clone(settings)
	for field := range settings {
		if redact.SecretName(field) {
			shown[field] = marshal(spec.Redacted)
			file.Display = marshal(shown)
		}
	}
	r.out.Files = append(r.out.Files, file)
	return settings, file.Content
}

// marshal encodes this package's own types and checked JSON, neither of which can fail.
func marshal[T any](value T) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return b.Bytes()
}
