//go:build !race

package secrets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// base switches on the sections that need more than one key. It has no azure section, so nothing asks for metadata.
const base = `cluster: {name: shop, baseDomain: shop.invalid}
containerd:
  registries:
    name.invalid:
      credentials: {username: shop, password: letmein}
auditd: {enabled: true}
teleport: {proxyServer: "teleport.invalid:443"}
`

const layerFile = config.DefaultDir + "/planted.yaml"

// place is where text can stand in a config, rightly or not.
type place struct {
	path string
	// layer is a document with %s at the place.
	layer string
	// declared places hold a secret even in a valid config.
	declared bool
}

func (p place) below(step, layer string) place {
	return place{p.path + step, strings.Replace(p.layer, "%s", layer, 1), p.declared}
}

// places walks the schema. At each value it has text in the value's stead, as a key, and as a list's item.
func places(t reflect.Type, at place) []place {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	below := at.below
	switch {
	case t == reflect.TypeFor[spec.Secret]():
		path := below(".file", `{"file": %s}`)
		at.declared = true
		return []place{at, at.below(".KEY", "{%s: x}"), at.below("[]", "[%s]"), path}
	case t == reflect.TypeFor[json.RawMessage]():
		return []place{at}
	case t.Kind() == reflect.Slice:
		return append(places(t.Elem(), below("[]", "[%s]")), at)
	case t.Kind() == reflect.Map:
		return append(places(t.Elem(), below(".NAME", `{"name.invalid": %s}`)), at, below(".KEY", "{%s: x}"), below(".KEY.wrong", `{%s: {"wrong": 1}}`))
	case t.Kind() != reflect.Struct:
		return []place{at}
	}
	all := []place{at, below(".KEY", "{%s: x}"), below(".wrong", `{"wrong": %s}`)}
	for _, f := range yamldoc.Fields(t) {
		all = append(all, places(f.Type, below("."+f.Name, fmt.Sprintf(`{%q: %%s}`, f.Name)))...)
	}
	return all
}

func allPlaces() []place {
	all := places(reflect.TypeFor[config.NodeConfig](), place{layer: "%s"})
	// The schema does not describe kubelet.config, but the kubelet's own tables do.
	for _, path := range kubeletapi.Paths() {
		at := place{path: ".kubelet.config", layer: `{"kubelet": {"config": %s}}`, declared: strings.HasPrefix(path, "staticPodURL")}
		for step := range strings.SplitSeq(path, ".") {
			at = at.below("."+step, cmp.Or(map[string]string{"[]": "[%s]", "*": `{"memory": %s}`}[step], fmt.Sprintf(`{%q: %%s}`, step)))
		}
		all = append(all, at)
		if slices.Contains(kubeletapi.Paths(), path+".*") {
			all = append(all, at.below(".KEY", `{%s: "1"}`))
		}
	}
	// The walk's own map key is refused at these places.
	all = append(all,
		place{path: ".files.PATH.secret", layer: `{"files": {"/etc/planted": {"secret": %s}}}`, declared: true},
		place{path: ".units.NAME.content", layer: `{"units": {"a.service": {"content": %s}}}`})
	all = append(all, containerdPlaces()...)
	slices.SortStableFunc(all, func(a, b place) int { return strings.Compare(a.path, b.path) })
	return all
}

// containerdPlaces are valid places of the settings that pass through to containerd, and some wrong ones.
func containerdPlaces() []place {
	section := place{path: ".containerd", layer: `{"containerd": %s}`, declared: true}
	passed := section.below(".config", `{"config": %s}`)
	cri := passed.below(".plugins.CRI", `{"plugins": {"io.containerd.grpc.v1.cri": %s}}`)
	mirror := section.below(".registries.NAME.mirrors[]", `{"registries": {"a.invalid": {"mirrors": [{"endpoint": "m.invalid", %s}]}}}`)
	options := section.below(".runtimes.NAME.options", `{"runtimes": {"extra": {"type": "/opt/bin/shim", "options": %s}}}`)
	return []place{
		mirror.below(".headers.NAME", `"headers": {"X-Tenant": %s}`),
		options.below(".NAME", `{"Realm": %s}`),
		options.below(".NAME.NAME[]", `{"Realm": {"Names": [%s]}}`),
		cri.below(".registry.headers.NAME[]", `{"registry": {"headers": {"X-Tenant": [%s]}}}`),
		cri.below(".registry.headers.NAME", `{"registry": {"headers": {"X-Tenant": %s}}}`),
		cri.below(".registry.configs", `{"registry": {"configs": {"a.invalid": {"auth": {"password": %s}}}}}`),
		passed.below(".metrics.address", `{"metrics": {"address": %s}}`),
		passed.below(".metrics.KEY", `{"metrics": {%s: "x"}}`),
		passed.below(".disabled_plugins[]", `{"disabled_plugins": [%s]}`),
		passed.below(".stream_processors.NAME.env[]", `{"stream_processors": {"a": {"env": [%s]}}}`),
	}
}

func (p place) with(text string) string { return "---\n" + strings.Replace(p.layer, "%s", text, 1) }

func quoted(text string) string {
	literal, _ := json.Marshal(text) // a string always marshals
	return string(literal)
}

// deliveries print the config, with its inline secrets, unless they refuse it.
var deliveries = []string{
	"render capi --root DIR", "render ignition --root DIR", "render butane --root DIR", "render cloud-init --root DIR",
	"inject -c DIR" + config.DefaultFile + " -c DIR" + layerFile + " " + manifests,
}

func TestSecretsInTheConfig(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	joined := diagnosetest.New(t, base).Dir
	fresh := t.TempDir()
	treetest.Write(t, fresh, config.DefaultFile, 0o600, diagnosetest.Header+base)
	places := allPlaces()
	refused, declared := 0, 0
	for _, p := range places {
		others := *full || g.IntN(6) == 0
		tries := 2
		if p.declared {
			tries = 6
		}
		for _, shape := range g.some(tries, shapes) {
			s := g.shaped(shape)
			treetest.Write(t, fresh, layerFile, 0o600, p.with(quoted(s.text)))
			verdict := nodeagent(t, fresh, g.some(1, []string{"validate --root DIR", "validate -o json --root DIR"})[0])
			switch {
			case verdict.refused:
				refused++
			case p.declared:
				declared++
			default:
				continue
			}
			output := verdict.String()
			// The other commands get each secret that is accepted, and one that is refused at some of the places.
			if others || !verdict.refused {
				others = false
				dir := joined
				if verdict.refused && g.IntN(2) == 0 {
					dir = fresh
				}
				treetest.Write(t, dir, layerFile, 0o600, p.with(quoted(s.text)))
				output += said(t, dir, append(g.some(1, nodeCommands), collect)...) + journalled(t, dir)
				for _, command := range g.some(1, deliveries) {
					if r := nodeagent(t, fresh, command); r.refused {
						output += r.String()
					} else {
						output += r.stderr
					}
				}
			}
			wantHidden(t, p.path, output, s)
		}
	}
	t.Logf("%d places; %d secrets were refused, and %d accepted as secrets", len(places), refused, declared)
	if refused < len(places) || declared < 20 {
		t.Error("the walk has missed most of the schema")
	}
}

// Without quotes a secret may be an alias, a tag, several keys or no YAML at all.
func TestUnquotedSecrets(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	n := diagnosetest.New(t, base)
	for _, layer := range []string{
		"teleport:\n  joinToken: %s\n", "teleport: {joinToken: %s}", "teleport:\n  joinToken:%s\n", "teleport:\njoinToken: %s\n",
		"containerd: {registries: {a.invalid: {credentials: {username: u, password: %s}}}}", "proxy:\n  https: %s\n\t- x",
	} {
		for _, shape := range g.some(4, slices.Concat(shapes, []string{"*%s", "&%s", "!%s", "{%s}", "[%s", "@%s", "a: %s", "a, %s: b", "|%s", "%%%s"})) {
			s := g.shaped(shape)
			n.Write(layerFile, fmt.Sprintf(layer, s.text))
			wantHidden(t, layer, said(t, n.Dir, "validate --root DIR", collect), s)
		}
	}
}

func TestWhatAValidConfigSaysIsFound(t *testing.T) {
	s := newGenerator().shaped("%s")
	n := diagnosetest.New(t, base)
	n.Write(layerFile, fmt.Sprintf("node: {labels: {team: %q}}", s.text))
	for _, command := range []string{"plan" + onRoot, collect} {
		if s.find(said(t, n.Dir, command)) == "" {
			t.Errorf("%s hides a label, or the search is blind", command)
		}
	}
}

func TestErrorsStayUseful(t *testing.T) {
	dir := t.TempDir()
	treetest.Write(t, dir, config.DefaultFile, 0o600, diagnosetest.Header+base)
	for layer, want := range map[string]string{
		"node: {lables: {}}": `unknown key "lables"` + "\n" + `  hint: did you mean "labels"?`,
		"kubelet: {eviction: {hard: {memory.availabel: 1Gi}}}":     `"memory.availabel" is not an eviction signal` + "\n" + `  hint: did you mean "memory.available"?`,
		"kubelet: {config: {containerRuntimeEndpont: x}}":          `"containerRuntimeEndpont"`,
		"kubelet: {config: {tlsMinVersion: VersionTSL12}}":         `did you mean "VersionTLS12"?`,
		"cluster: {podCIDRs: [10.0.0.0/33]}":                       `"10.0.0.0/33"`,
		"node: {lables: {}}\nteleport: {joinToken: labels}":        `did you mean "labels"?`,
		"containerd: {registries: {'u:sesame@a.invalid': {x: 1}}}": "planted.yaml:1:50: containerd.registries.<redacted>: unknown key",
	} {
		treetest.Write(t, dir, layerFile, 0o600, layer)
		if got := said(t, dir, "validate --root DIR"); !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%s: want %s, got:\n%s", layer, want, got)
		}
	}
}

// An error would otherwise hide the very key that it is about.
func TestValidNamesArePlain(t *testing.T) {
	var names []string
	for _, p := range allPlaces() {
		names = append(names, strings.Split(p.path, ".")...)
	}
	for minor := 29; !kubeletapi.For(facts.Version{Major: 1, Minor: minor}).Newer; minor++ {
		names = append(names, kubeletapi.For(facts.Version{Major: 1, Minor: minor}).Gates()...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !redact.Plain(name) {
			t.Errorf("%s is not plain; add its abbreviation to those of package redact", name)
		}
	}
}

func TestAURLAsTheConfigsName(t *testing.T) {
	s := newGenerator().shaped("https://user:%s@host.invalid/config.yaml?sig=%[1]s")
	wantHidden(t, "--config", said(t, t.TempDir(), "validate "+s.text, "plan -c "+s.text+onRoot), s)
}

func TestATokenInTokenName(t *testing.T) {
	n := diagnosetest.New(t, base)
	n.Write(layerFile, "teleport: {tokenName: open-sesame}")
	if output := said(t, n.Dir, nodeCommands...); strings.Contains(output, "sesame") || !strings.Contains(output, "tokenName: <redacted>") {
		t.Errorf("got:\n%s", output)
	}
	s := newGenerator().shaped("%s")
	n.Write(layerFile, "teleport: {joinMethod: azure, tokenName: "+quoted(s.text)+"}")
	wantHidden(t, "with the join method azure", said(t, n.Dir, append(nodeCommands, collect)...), s)
}

func TestOurOwnWordsDoNotSpellThePassword(t *testing.T) {
	t.Parallel()
	gaps := func(password string) int {
		n := diagnosetest.New(t, strings.Replace(base, "letmein", password, 1))
		n.Write("/etc/value", "x")
		n.Write(paths.ContainerdConfig, "version = 2\n")
		output := said(t, n.Dir, "apply --set-secret /etc/nodeagent/secrets/a=DIR/etc/value"+onRoot, "plan"+onRoot, "verify --cis"+onRoot, "status"+onRoot, collect)
		if !strings.Contains(output, "--set-secret: the config has no secret in /etc/nodeagent/secrets/a") {
			t.Errorf("with the password %q: %.300s", password, output)
		}
		return strings.Count(output, spec.Redacted)
	}
	want := gaps("letmein")
	for _, password := range []string{"secret", "password", "admin", "shop", "true"} {
		if got := gaps(password); got != want {
			t.Errorf("with the password %q there are %d gaps instead of %d", password, got, want)
		}
	}
}
