// Package kubelet validates the kubelet section and renders the kubelet's config drop-in, flags and unit
// settings. It refuses what is known to stop the kubelet from starting, and does no I/O.
package kubelet

import "encoding/json"

// Config is the kubelet section. Its zero value gives the defaults.
type Config struct {
	MaxPods        int          `json:"maxPods,omitempty" nonzero:"true" doc:"The most pods that the node runs. Default: 110."`
	KubeReserved   KubeReserved `json:"kubeReserved,omitzero" doc:"What is set aside for the kubelet and containerd."`
	SystemReserved Reserved     `json:"systemReserved,omitzero" doc:"What is set aside for the operating system. Default: nothing."`
	Eviction       Eviction     `json:"eviction,omitzero" doc:"When pods are evicted. A signal that is left out keeps its default."`

	ImageGCHighThresholdPercent *int   `json:"imageGCHighThresholdPercent,omitempty" doc:"The disk usage at which unused images are removed. Default: 80."`
	ImageGCLowThresholdPercent  *int   `json:"imageGCLowThresholdPercent,omitempty" doc:"The disk usage at which that removal stops. Default: 70."`
	ImageMinimumGCAge           string `json:"imageMinimumGCAge,omitempty" doc:"How long an unused image is kept at least. Default: 2m."`
	ImageMaximumGCAge           string `json:"imageMaximumGCAge,omitempty" doc:"How long an unused image is kept at most, such as 168h. Default: no limit."`

	ShutdownGracePeriod             string `json:"shutdownGracePeriod,omitempty" doc:"How long a shutdown waits for pods; 0s switches graceful shutdown off. Default: 300s."`
	ShutdownGracePeriodCriticalPods string `json:"shutdownGracePeriodCriticalPods,omitempty" doc:"The last part of that time, which is for critical pods. Default: a fifth of it, at most 60s."`

	FeatureGates          map[string]bool `json:"featureGates,omitempty" doc:"Feature gates by name."`
	ACRCredentialProvider ACRProvider     `json:"acrCredentialProvider,omitzero" doc:"Pulls from Azure Container Registry with the VM's identity."`

	Config map[string]json.RawMessage `json:"config,omitempty" doc:"Any other KubeletConfiguration fields, checked against the kubelet's version."`
}

// KubeReserved is a formula, and amounts that override it.
type KubeReserved struct {
	Formula          string   `json:"formula,omitempty" enum:"giantswarm,gke,eks,aks,fixed,custom" doc:"How CPU and memory follow from the machine's size. Default: giantswarm."`
	CPU              string   `json:"cpu,omitempty" doc:"CPU such as 250m, instead of the formula's."`
	Memory           string   `json:"memory,omitempty" doc:"Memory such as 1280Mi, instead of the formula's."`
	EphemeralStorage string   `json:"ephemeralStorage,omitempty" doc:"Disk space such as 1Gi."`
	PID              string   `json:"pid,omitempty" doc:"A number of process IDs."`
	Brackets         Brackets `json:"brackets,omitzero" doc:"The brackets of the formula custom."`
}

// Brackets are marginal rates, lowest bracket first.
type Brackets struct {
	CPU    []Bracket `json:"cpu,omitempty" doc:"Brackets whose ends are cores."`
	Memory []Bracket `json:"memory,omitempty" doc:"Brackets whose ends are amounts of memory."`
}

// Bracket reserves a share of what lies between the previous bracket's end and its own.
type Bracket struct {
	UpTo    string `json:"upTo,omitempty" doc:"Where the bracket ends, such as 4 cores or 8Gi. The last bracket may leave it out."`
	Percent string `json:"percent" required:"true" doc:"The share that is reserved, from 0 to 100 with up to two decimals."`
}

// Reserved holds fixed amounts.
type Reserved struct {
	CPU              string `json:"cpu,omitempty" doc:"CPU such as 250m."`
	Memory           string `json:"memory,omitempty" doc:"Memory such as 384Mi."`
	EphemeralStorage string `json:"ephemeralStorage,omitempty" doc:"Disk space such as 1Gi."`
	PID              string `json:"pid,omitempty" doc:"A number of process IDs."`
}

// Eviction holds settings by signal, such as memory.available. Each map is merged over the defaults.
type Eviction struct {
	Hard              map[string]string `json:"hard,omitempty" doc:"By signal, the quantity or percentage below which pods are killed at once; 0% switches it off."`
	Soft              map[string]string `json:"soft,omitempty" doc:"By signal, the quantity or percentage below which pods are evicted after the grace period; 0% switches it off."`
	SoftGracePeriod   map[string]string `json:"softGracePeriod,omitempty" doc:"By signal, how long a soft threshold must stay crossed."`
	MinimumReclaim    map[string]string `json:"minimumReclaim,omitempty" doc:"By signal, how much an eviction frees beyond the threshold."`
	MaxPodGracePeriod *int              `json:"maxPodGracePeriod,omitempty" doc:"The most seconds that a pod gets to stop in a soft eviction. Default: 60."`
}

// ACRProvider configures the image's acr-credential-provider.
type ACRProvider struct {
	Enabled         bool              `json:"enabled,omitempty" doc:"Whether the kubelet calls the provider. Default: false."`
	BinDir          string            `json:"binDir,omitempty" doc:"The directory that holds acr-credential-provider. Default: /var/lib/kubelet/credential-provider."`
	CloudConfig     string            `json:"cloudConfig,omitempty" doc:"The cloud provider's config, which names the identity. Default: /etc/kubernetes/azure.json."`
	MatchImages     []string          `json:"matchImages,omitempty" doc:"The registries for which the provider is called. Default: ACR's domains in all Azure clouds."`
	RegistryMirrors map[string]string `json:"registryMirrors,omitempty" doc:"By registry, the ACR that mirrors it and whose credentials its pulls get."`
}
