package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/delivery"
)

// maxEmbedded is far above what fits into custom data, so that the size check gets to name the file.
const maxEmbedded = 1 << 20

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
	if binary = r.binary; r.caFile != "" {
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

func (s *secretFlags) parse() (delivery.Secrets, error) {
	keys, err := parseSecretKeys(s.from)
	return delivery.Secrets{SecretName: s.name, SecretFrom: keys}, err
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

func parseSecretKeys(flags []string) (map[string]delivery.SecretKey, error) {
	keys := map[string]delivery.SecretKey{}
	for _, flag := range flags {
		path, source, _ := strings.Cut(flag, "=")
		name, key, _ := strings.Cut(source, "/")
		if path == "" || name == "" || key == "" {
			return nil, usage("--secret-from takes PATH=NAME/KEY: the path on the node, a Secret, and its key")
		}
		if _, twice := keys[path]; twice {
			return nil, usage("--secret-from names %s twice", path)
		}
		keys[path] = delivery.SecretKey{Name: name, Key: key}
	}
	return keys, nil
}

// readEmbedded reads a file or pipe. Its error leaves the name out.
func readEmbedded(name string) ([]byte, error) {
	var content []byte
	file, err := os.Open(name)
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(file, maxEmbedded+1))
		_ = file.Close() // only read
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	switch {
	case err != nil:
		return nil, err
	case len(content) == 0:
		return nil, errors.New("it is empty")
	case len(content) > maxEmbedded:
		return nil, errors.New("it is larger than 1 MiB")
	}
	return content, nil
}
