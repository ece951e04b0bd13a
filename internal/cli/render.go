package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts/gather"
	"github.com/nodeagent/nodeagent/internal/pipeline"
	"github.com/nodeagent/nodeagent/internal/spec"
	"github.com/nodeagent/nodeagent/internal/yamldoc"
)

// maxEmbedded is far above what fits into custom data, so that the size check gets to name the file.
const maxEmbedded = 1 << 20

// renderFlags holds the flags that every format has.
type renderFlags struct {
	binary  delivery.Binary
	caFile  string
	secrets []string
}

func renderCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print what delivers nodeagent and a config to a new VM",
		Long: `Print the user data, or the Cluster API object, that delivers nodeagent and a config to a new VM.
The same config and flags always give the same bytes.`,
		Example: `  nodeagent render capi -c worker.yaml --secret-name shop-node
  nodeagent render ignition -c worker.yaml --binary-url https://files.example.com/nodeagent.gz --binary-sha512 "$sum"`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usage("render needs a format: capi, ignition, butane or cloud-init")
		},
	}
	cmd.AddCommand(renderCAPICommand(a), renderIgnitionCommand(a), renderButaneCommand(a), renderCloudInitCommand(a))
	return cmd
}

func renderCAPICommand(a *app) *cobra.Command {
	format := delivery.ClusterAPI{Bootstrap: delivery.BootstrapIgnition, APIVersion: delivery.V1Beta1}
	var secretFrom []string
	cmd := a.formatCommand(&cobra.Command{
		Use:   "capi",
		Short: "Print a KubeadmConfigTemplate, or nodeagent's part of a KubeadmControlPlane",
		Long: `Print a KubeadmConfigTemplate or, when node.role is control-plane, nodeagent's part of a
KubeadmControlPlane. Merge it with the infrastructure provider's settings, such as azure.json.
Names may hold clusterctl's variables; nothing else in the output is changed by them.`,
		Example: `  nodeagent render capi -c worker.yaml --namespace org-shop --secret-name shop-node
  nodeagent render capi -c worker.yaml --name '${CLUSTER_NAME}-md-0' \
    --secret-from /etc/nodeagent/secrets/teleport-token=teleport/token`,
	}, func() (_ delivery.Format, err error) {
		format.SecretFrom, err = parseSecretKeys(secretFrom)
		return format, err
	})
	f := cmd.Flags()
	f.StringVar(&format.Name, "name", "", "the object's `NAME` (default CLUSTER-POOL)")
	f.StringVar(&format.Namespace, "namespace", "", "the object's `NAMESPACE`")
	choiceFlag(cmd, &format.Bootstrap, "format", "", "bootstrap format", delivery.BootstrapIgnition, delivery.BootstrapCloudConfig)
	choiceFlag(cmd, &format.APIVersion, "api-version", "", "Cluster API's version", delivery.V1Beta1, delivery.V1Beta2)
	f.StringVar(&format.SecretName, "secret-name", "", "take each secret file from the Secret `NAME`, with the file's base name as the key")
	f.StringArrayVar(&secretFrom, "secret-from", nil, "take one secret file, or the config, from a Secret, as `PATH=NAME/KEY`; repeatable")
	return cmd
}

func renderIgnitionCommand(a *app) *cobra.Command {
	format := delivery.Ignition{Version: delivery.Ignition3}
	cmd := a.formatCommand(&cobra.Command{
		Use:   "ignition",
		Short: "Print an Ignition config",
		Example: `  nodeagent render ignition -c worker.yaml --secret /etc/nodeagent/secrets/teleport-token=token.txt
  nodeagent render ignition -c worker.yaml --ignition-version 2.3`,
	}, func() (delivery.Format, error) { return format, nil })
	choiceFlag(cmd, &format.Version, "ignition-version", "", "Ignition spec", delivery.Ignition3, delivery.Ignition2)
	return cmd
}

func renderButaneCommand(a *app) *cobra.Command {
	return a.formatCommand(&cobra.Command{
		Use:     "butane",
		Short:   "Print a Butane config for Flatcar",
		Example: `  nodeagent render butane -c worker.yaml > node.bu`,
	}, func() (delivery.Format, error) { return delivery.Butane{}, nil })
}

func renderCloudInitCommand(a *app) *cobra.Command {
	format := delivery.CloudInit{Dialect: delivery.DialectCloudInit}
	cmd := a.formatCommand(&cobra.Command{
		Use:   "cloud-init",
		Short: "Print a cloud-config",
		Long: `Print a cloud-config. Add kubeadm to the end of runcmd, which exits early if nodeagent fails.
Flatcar's coreos-cloudinit has no runcmd, and needs --dialect coreos.`,
		Example: `  nodeagent render cloud-init -c worker.yaml
  nodeagent render cloud-init -c worker.yaml --dialect coreos`,
	}, func() (delivery.Format, error) { return format, nil })
	choiceFlag(cmd, &format.Dialect, "dialect", "", "who reads it", delivery.DialectCloudInit, delivery.DialectCoreOS)
	return cmd
}

// formatCommand completes the command of one format. It calls format once the flags are parsed.
func (a *app) formatCommand(cmd *cobra.Command, format func() (delivery.Format, error)) *cobra.Command {
	var r renderFlags
	cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	cmd.RunE = func(*cobra.Command, []string) error {
		f, err := format()
		if err != nil {
			return err
		}
		return a.render(r, f)
	}
	a.nodeFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&r.binary.URL, "binary-url", "", "the `URL` of nodeagent or its .gz (default: the image has /opt/bin/nodeagent)")
	f.StringVar(&r.binary.SHA512, "binary-sha512", "", "the SHA-512 of that download, in `HEX`")
	f.StringVar(&r.caFile, "binary-ca", "", "a PEM `FILE` of further CAs for that download")
	f.StringArrayVar(&r.secrets, "secret", nil, "embed a local file as one of the config's secret files, as `PATH=FILE`; repeatable")
	return cmd
}

func (a *app) render(r renderFlags, format delivery.Format) error {
	loaded, err := a.loadOffline()
	if err != nil {
		return err
	}
	compiled := pipeline.Compile(loaded, gather.Offline(a.stated), pipeline.Options{})
	if err := a.refuse(compiled.Problems); err != nil {
		return err
	}
	in := delivery.Input{
		Config: loaded.YAML(), Cluster: loaded.Config.Cluster, Node: loaded.Config.Node, Proxy: loaded.Config.Proxy,
		States: []desired.State{compiled.Node, compiled.Teleport}, Binary: r.binary,
		SecretFiles: loaded.SecretFiles(), InlineSecrets: inlineSecrets(&loaded.Config),
	}
	if in.Embedded, err = readSecrets(r.secrets); err != nil {
		return err
	}
	if r.caFile != "" {
		if in.Binary.CA, err = readEmbedded(r.caFile); err != nil {
			return usage("--binary-ca: cannot use %s: %w", r.caFile, err)
		}
	}
	out, warnings, err := delivery.Render(in, format)
	if refusal, ok := errors.AsType[*delivery.Refusal](err); ok {
		a.printError(refusal.Code, refusal.Message, refusal.Hint)
		return exit(ExitRefused)
	}
	if err != nil {
		return err
	}
	// After the output, where a terminal still shows them.
	a.printf("%s", out)
	a.printProblems(warnings)
	return nil
}

// inlineSecrets names the keys whose value is in the config itself, and worth hiding.
func inlineSecrets(c *config.NodeConfig) []string {
	var keys []string
	yamldoc.EachSecret(c, func(at diag.Path, s *spec.Secret, _ bool) {
		value, key := s.Reveal(), at[len(at)-1]
		public := at[0] == "proxy" && !strings.Contains(value, "@") || key == "ca" || key == "certificate"
		if value != "" && (!public || strings.Contains(value, "PRIVATE KEY")) {
			keys = append(keys, at.String())
		}
	})
	return keys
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
