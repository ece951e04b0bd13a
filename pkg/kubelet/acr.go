package kubelet

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const acrProviderName = "acr-credential-provider"

type providerConfig struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Providers  []provider `json:"providers"`
}

type provider struct {
	Name                 string   `json:"name"`
	APIVersion           string   `json:"apiVersion"`
	DefaultCacheDuration string   `json:"defaultCacheDuration"`
	MatchImages          []string `json:"matchImages"`
	Args                 []string `json:"args"`
}

func (a ACRProvider) binDir() string {
	return path.Clean(cmp.Or(a.BinDir, paths.KubeletRoot+"/credential-provider"))
}

func (a ACRProvider) binary() string { return path.Join(a.binDir(), acrProviderName) }

func (a ACRProvider) cloudConfig() string {
	return path.Clean(cmp.Or(a.CloudConfig, paths.AzureJSON))
}

// patterns has ACR's regional hosts, such as shop.westeurope.geo.azurecr.io, apart: to the kubelet a * stands for
// one part of a name.
func (a ACRProvider) patterns() []string {
	if a.MatchImages != nil {
		return a.MatchImages
	}
	return []string{
		"*.azurecr.io", "*.azurecr.cn", "*.azurecr.de", "*.azurecr.us",
		"*.*.geo.azurecr.io", "*.*.geo.azurecr.cn", "*.*.geo.azurecr.de", "*.*.geo.azurecr.us",
	}
}

// credentialProvider writes the provider's config and returns the flags that name it.
func (r *renderer) credentialProvider() []kubeletflags.Flag {
	a := r.cfg.ACRCredentialProvider
	at := r.report.At("acrCredentialProvider")
	if !a.Enabled {
		return nil
	}
	p := a.provider(at)
	a.checkPulls(r.in, at)
	binDirOK, cloudConfigOK := checkPath(a.binDir(), at.At("binDir")), checkPath(a.cloudConfig(), at.At("cloudConfig"))

	// A disk that is yet to be mounted over the binary gets a copy of it, so the image's counts.
	const missing = "%s does not exist, and the kubelet does not start without its provider"
	const install = "use an image that has it, or set binDir"
	switch f := r.in.Facts; {
	case f.Offline || !binDirOK || f.Exists(a.binary()):
	case f.Live:
		r.refuseOrOmit(at, missing, a.binary()).Hintf(install)
		return nil
	default:
		at.Warnf(missing, a.binary()).Hintf(install)
	}
	if f := r.in.Facts; f.Live && cloudConfigOK && !f.Exists(a.cloudConfig()) {
		at.Warnf("%s does not exist, so the provider can get no credentials", a.cloudConfig()).Hintf("deliver that file, or set cloudConfig")
	}

	content := marshal(providerConfig{APIVersion: "kubelet.config.k8s.io/v1", Kind: "CredentialProviderConfig", Providers: []provider{p}})
	r.out.Files = append(r.out.Files, desired.File{Path: paths.CredentialProviders, Mode: 0o644, Content: content, Effects: restartKubelet()})
	return []kubeletflags.Flag{
		kubeletflags.New("image-credential-provider-config", paths.CredentialProviders),
		kubeletflags.New("image-credential-provider-bin-dir", a.binDir()),
	}
}

func (a ACRProvider) provider(at diag.Report) provider {
	p := provider{
		Name:                 acrProviderName,
		APIVersion:           "credentialprovider.kubelet.k8s.io/v1",
		DefaultCacheDuration: "10m",
		MatchImages:          slices.Clone(a.patterns()),
		Args:                 []string{a.cloudConfig()},
	}
	for i, pattern := range a.MatchImages {
		if u, err := url.Parse("https://" + pattern); err != nil || u.Hostname() == "" || u.User != nil || strings.Contains(pattern, "://") {
			at.At("matchImages").Index(i).Errorf("this is not a pattern of images").Hintf("write HOST[:PORT][/PATH], such as *.azurecr.io")
		}
	}

	var mirrors []string
	for _, source := range slices.Sorted(maps.Keys(a.RegistryMirrors)) {
		target := a.RegistryMirrors[source]
		if !isHostName(source) || !isHostName(target) {
			at.At("registryMirrors", source).Errorf("the provider takes a host name on each side").
				Hintf("write a pair such as mcr.microsoft.com: example.azurecr.io, without scheme or port")
		}
		mirrors = append(mirrors, source+":"+target)
		// The kubelet asks the provider only about the registries that it is listed for.
		if !slices.Contains(p.MatchImages, source) {
			p.MatchImages = append(p.MatchImages, source)
		}
	}
	if len(mirrors) > 0 {
		p.Args = append(p.Args, "--registry-mirror="+strings.Join(mirrors, ","))
	}
	if len(p.MatchImages) == 0 {
		at.At("matchImages").Errorf("the kubelet refuses a provider that matches no image").Hintf("leave the list out for ACR's domains")
	}
	return p
}

func isHostName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
}

func checkPath(name string, at diag.Report) bool {
	ok := path.IsAbs(name) && charset.NoControl(name)
	if !ok {
		at.Errorf("%q is not an absolute path", name).Hintf("start it with / and keep it on one line")
	}
	return ok
}
