package delivery

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// SecretKey is one key of a Kubernetes Secret.
type SecretKey struct {
	Name string `yaml:"name"`
	Key  string `yaml:"key"`
}

// Secrets says which Kubernetes Secrets hold a node's secret files.
type Secrets struct {
	// SecretFrom says where a secret file, or the config, comes from.
	SecretFrom map[string]SecretKey
	// SecretName is the Secret that holds every other secret file, under its base name.
	SecretName string
}

// takeFromSecrets returns the files that come from Secrets. If the config is one, it leaves the payload.
func (p *payload) takeFromSecrets(s Secrets, r diag.Report) ([]File, error) {
	sources, err := s.sources(p.in)
	if err != nil {
		return nil, err
	}
	_, configFromSecret := sources[paths.Config]
	if configFromSecret {
		p.files = slices.DeleteFunc(slices.Clone(p.files), func(f file) bool { return f.path == paths.Config })
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		entry := File{Path: name, Permissions: permissions(0o600)}
		entry.ContentFrom.Secret = sources[name]
		files = append(files, entry)
	}
	warnOfExposed(p.in, !configFromSecret, r)
	return files, checkPaths(append(p.paths(), pathsOf(files)...))
}

func (p *payload) addEmbeddedSecrets() error {
	for _, name := range slices.Sorted(maps.Keys(p.in.Embedded)) {
		if !slices.Contains(p.in.SecretFiles, name) {
			return unknownSecret("--secret", name, p.in.SecretFiles)
		}
		p.files = append(p.files, file{name, 0o600, p.in.Embedded[name]})
	}
	return nil
}

func unknownSecret(flag, name string, known []string) error {
	hint := diag.Problem{Hint: "write {file: PATH} where the config takes the secret"}
	if len(known) > 0 {
		hint.Suggest(name, sortedSet(known))
	}
	return refuse(fault.Usage, hint.Hint, "%s: the config takes no secret from %q", flag, name)
}

// sources returns the key that each file comes from, by the file's path.
func (c Secrets) sources(in Input) (map[string]SecretKey, error) {
	sources := map[string]SecretKey{}
	for _, name := range slices.Sorted(maps.Keys(c.SecretFrom)) {
		if name != paths.Config && !slices.Contains(in.SecretFiles, name) {
			return nil, unknownSecret("--secret-from", name, in.SecretFiles)
		}
		sources[name] = c.SecretFrom[name]
	}
	if c.SecretName != "" {
		byKey := map[string]string{}
		for _, name := range sortedSet(in.SecretFiles) {
			_, embedded := in.Embedded[name]
			if _, named := sources[name]; named || embedded || !CanDeliver(name) {
				continue
			}
			key := path.Base(name)
			if other, taken := byKey[key]; taken {
				return nil, refuse(fault.Usage, "give one of them its own key with --secret-from",
					"--secret-name: %s and %s would both come from the key %q", other, name, key)
			}
			byKey[key] = name
			sources[name] = SecretKey{c.SecretName, key}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if err := checkObjectName("the Secret name", sources[name].Name, netname.IsSubdomain); err != nil {
			return nil, err
		}
		if key := sources[name].Key; len(key) > maxSecretKey || !charset.Only(key, "-_.") {
			return nil, refuse(fault.Usage, "name one of letters, digits and -_. with --secret-from",
				"%q cannot be the Secret key for %s", key, name)
		}
	}
	return sources, nil
}

func warnOfUndelivered(in Input, referenced []string, isClusterAPI bool, r diag.Report) {
	for _, name := range sortedSet(in.SecretFiles) {
		if _, embedded := in.Embedded[name]; embedded || slices.Contains(referenced, name) {
			continue
		}
		warning := r.Warnf("the secret file %s is not delivered", name)
		switch {
		case undeliverable(name) != "":
			warning.Hintf("something else must put it there: %s", undeliverable(name))
		case isClusterAPI:
			warning.Hintf("unless the image has it, add --secret-name NAME or --secret-from %s=NAME/KEY", name)
		default:
			warning.Hintf("unless the image has it, add --secret %s=FILE", name)
		}
	}
}

// warnOfExposed names the secrets that a Cluster API object would show to all who may read it.
func warnOfExposed(in Input, configInObject bool, r diag.Report) {
	const exposure = "anyone who can read the Cluster API object can read"
	inline := sortedSet(in.InlineSecrets)
	if !configInObject {
		// The proxy's URL is in the download's settings too.
		inline = slices.DeleteFunc(inline, func(key string) bool {
			return in.Binary.URL == "" || !strings.HasPrefix(key, "proxy.")
		})
	}
	for _, key := range inline {
		r.Warnf("%s %s", exposure, key).Hintf("write it as {file: PATH}, and add --secret-name NAME")
	}
	for _, name := range slices.Sorted(maps.Keys(in.Embedded)) {
		r.Warnf("%s %s", exposure, name).Hintf("use --secret-from %s=NAME/KEY instead of --secret", name)
	}
	if u, err := url.Parse(in.Binary.URL); err == nil && u.RawQuery != "" {
		r.Notef("%s the query of --binary-url, and no new node joins once a token in it expires", exposure)
	}
}
