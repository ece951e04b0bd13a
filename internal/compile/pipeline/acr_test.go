package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestACRProviderAgainstContainerd(t *testing.T) {
	const (
		hub   = "registryMirrors: {docker.io: shop.azurecr.io}"
		acr   = "{endpoint: shop.azurecr.io}"
		other = "{endpoint: mirror.example}"
		pause = "sandboxImage: shop.azurecr.io/pause:3.10"
	)
	for _, c := range []struct{ provider, containerd, want string }{
		{"", "", ""},
		{hub, "", "registryMirrors.docker.io: containerd would offer the token for shop.azurecr.io to registry-1.docker.io"},
		{hub, "registries: {docker.io: {mirrors: [" + acr + "]}}", "to registry-1.docker.io"},
		{hub, "registries: {docker.io: {mirrors: [" + other + ", " + acr + "], fallback: false}}", "to mirror.example"},
		{hub, "registries: {docker.io: {mirrors: [" + acr + "], fallback: false}}", ""},
		{hub, "registries: {docker.io: {mirrors: [{endpoint: old.azurecr.io}], fallback: false}}", "does not pull from shop.azurecr.io"},
		{hub, "registries: {_default: {mirrors: [" + acr + "]}}", "to registry-1.docker.io"},
		{hub, "registries: {_default: {mirrors: [" + acr + "], fallback: false}}", "pulls the pause image without"},
		{"registryMirrors: {docker.io: mirror.example}", "", "no credentials for mirror.example"},

		{"", "registries: {docker.io: {mirrors: [" + other + "]}}", ""},
		{"", "registries: {shop.azurecr.io: {mirrors: [" + other + "]}}", "registries.shop.azurecr.io: containerd would offer the ACR provider's credentials to mirror.example"},
		{"matchImages: [own.azurecr.io]", "registries: {shop.azurecr.io: {mirrors: [" + other + "]}}", ""},
		{"", "registries: {_default: {mirrors: [" + other + "]}}", "registries._default: for an ACR without an entry"},
		{"matchImages: [shop.azurecr.io/team]", "registries: {_default: {mirrors: [" + other + "]}, shop.azurecr.io: {mirrors: []}}", ""},

		{"", pause, "sandboxImage: containerd pulls the pause image without the ACR provider"},
		{"", "sandboxImage: shop.westeurope.geo.azurecr.io/pause:3.10", "unless shop.westeurope.geo.azurecr.io allows"},
		{"", pause + ", registries: {shop.azurecr.io: {credentials: {username: u, password: hunter2}}}", ""},
		{"matchImages: [own.azurecr.io]", pause, ""},
		{hub, "sandboxImage: pause, registries: {docker.io: {mirrors: [" + acr + "], fallback: false}}", "unless shop.azurecr.io allows"},
	} {
		for _, enabled := range []bool{true, false} {
			text := fmt.Sprintf("kubelet: {acrCredentialProvider: {enabled: %t, %s}}\ncontainerd: {%s}", enabled, c.provider, c.containerd)
			problems := Compile(load(text), facts.Facts{Offline: true, Kubelet: facts.Program{Version: facts.DefaultKubelet}}, Options{}).Problems
			var got []string
			for _, p := range problems {
				if strings.Contains(p.String(), "ACR") || strings.Contains(p.String(), "acrCredentialProvider") {
					got = append(got, p.String())
				}
			}
			warns := enabled && c.want != ""
			if len(problems.Errors()) > 0 || warns && (len(got) != 1 || !strings.Contains(got[0], c.want)) || !warns && len(got) > 0 {
				t.Errorf("%s\ngives %v, want %q", text, problems, c.want)
			}
		}
	}
}
