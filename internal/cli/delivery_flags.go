package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
)

// deliveryFlags holds the flags of inject and of every format of render.
type deliveryFlags struct {
	binary  delivery.Binary
	caFile  string
	secrets []string
}

func (r *deliveryFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&r.binary.URL, "binary-url", "", "the `URL` of nodeagent or its .gz (default: the image has /opt/bin/nodeagent)")
	f.StringVar(&r.binary.SHA512, "binary-sha512", "", "the SHA-512 of that download, in `HEX`")
	f.StringVar(&r.caFile, "binary-ca", "", "a PEM `FILE` of further CAs for that download")
	f.StringArrayVar(&r.secrets, "secret", nil, "embed a local file as one of the config's secret files, as `PATH=FILE`; repeatable")
}

// read reads the files that the flags name.
func (r *deliveryFlags) read() (binary delivery.Binary, embedded map[string][]byte, err error) {
	if embedded, err = readSecrets(r.secrets); err != nil {
		return binary, nil, err
	}
	binary = r.binary
	if r.caFile != "" {
		if binary.CA, err = readEmbedded(r.caFile); err != nil {
			return binary, nil, usage("--binary-ca: cannot use %s: %w", r.caFile, err)
		}
	}
	return binary, embedded, nil
}

// secretFlags holds the flags that name Kubernetes Secrets.
type secretFlags struct {
	name string
	from []string
}

func (s *secretFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&s.name, "secret-name", "", "take each secret file from the Secret `NAME`, with the file's base name as the key")
	f.StringArrayVar(&s.from, "secret-from", nil, "take one secret file, or the config, from a Secret, as `PATH=NAME/KEY`; repeatable")
}

// readSecrets never quotes FILE, in case someone gave the secret instead.
func readSecrets(flags []string) (map[string][]byte, error) {
	secrets := map[string][]byte{}
	for _, flag := range flags {
		path, file, _ := strings.Cut(flag, "=")
		if !strings.HasPrefix(path, "/") || file == "" {
			return nil, usage("--secret takes PATH=FILE: the absolute path on the node, and a local file")
		}
		if _, twice := secrets[path]; twice {
			return nil, usage("--secret names %s twice", path)
		}
		content, err := readEmbedded(file)
		if err != nil {
			return nil, usage("--secret: cannot use the file for %s: %w", path, err)
		}
		secrets[path] = content
	}
	return secrets, nil
}

func (s *secretFlags) parse() (delivery.Secrets, error) {
	secrets := delivery.Secrets{SecretName: s.name, SecretFrom: map[string]delivery.SecretKey{}}
	for _, flag := range s.from {
		path, source, _ := strings.Cut(flag, "=")
		name, key, _ := strings.Cut(source, "/")
		if path == "" || name == "" || key == "" {
			return secrets, usage("--secret-from takes PATH=NAME/KEY: the path on the node, a Secret, and its key")
		}
		if _, twice := secrets.SecretFrom[path]; twice {
			return secrets, usage("--secret-from names %s twice", path)
		}
		secrets.SecretFrom[path] = delivery.SecretKey{Name: name, Key: key}
	}
	return secrets, nil
}

// readEmbedded allows far more than fits into custom data, so that the size check gets to name the file.
func readEmbedded(name string) ([]byte, error) {
	content, err := config.Read(name, nil, config.MaxSecretSize)
	if err == nil && len(content) == 0 {
		return nil, errors.New("it is empty")
	}
	return content, err
}
