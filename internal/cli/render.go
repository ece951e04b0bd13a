package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/delivery"
)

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
			return usage("render needs a format: capi, ignition, butane, cloud-init or rollout")
		},
	}
	cmd.AddCommand(renderCAPICommand(a), renderIgnitionCommand(a), renderButaneCommand(a), renderCloudInitCommand(a), renderRolloutCommand(a))
	return cmd
}

func renderCAPICommand(a *app) *cobra.Command {
	format := delivery.ClusterAPI{Bootstrap: delivery.BootstrapIgnition, APIVersion: delivery.V1Beta1}
	var secrets secretFlags
	cmd := a.formatCommand(&cobra.Command{
		Use:   "capi",
		Short: "Print a KubeadmConfigTemplate, or nodeagent's part of a KubeadmControlPlane",
		Long: `Print a KubeadmConfigTemplate or, when node.role is control-plane, nodeagent's part of a
KubeadmControlPlane. To put nodeagent into manifests that you already have, use inject.
Names may hold clusterctl's variables; nothing else in the output is changed by them.`,
		Example: `  nodeagent render capi -c worker.yaml --namespace org-shop --secret-name shop-node
  nodeagent render capi -c worker.yaml --name '${CLUSTER_NAME}-md-0' \
    --secret-from /etc/nodeagent/secrets/teleport-token=teleport/token`,
	}, func() (_ delivery.Format, err error) {
		format.Secrets, err = secrets.parse()
		return format, err
	})
	f := cmd.Flags()
	f.StringVar(&format.Name, "name", "", "the object's `NAME` (default CLUSTER-POOL)")
	f.StringVar(&format.Namespace, "namespace", "", "the object's `NAMESPACE`")
	choiceFlag(cmd, &format.Bootstrap, "format", "", "bootstrap format", delivery.BootstrapIgnition, delivery.BootstrapCloudConfig)
	choiceFlag(cmd, &format.APIVersion, "api-version", "", "Cluster API's version", delivery.V1Beta1, delivery.V1Beta2)
	choiceFlag(cmd, &format.Kind, "kind", "", "the object's kind (default: by node.role)",
		delivery.KubeadmConfigTemplate, delivery.KubeadmConfig, delivery.KubeadmControlPlane, delivery.KubeadmControlPlaneTemplate)
	secrets.add(cmd)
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

func renderRolloutCommand(a *app) *cobra.Command {
	var rollout delivery.Rollout
	var secrets secretFlags
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Print a DaemonSet that brings a pool's running nodes to a config",
		Long: `Print a ConfigMap and a DaemonSet that bring one pool's running nodes to a config, a few at a time.
A node that fails undoes the change and halts the rollout. Create the DaemonSet with the config
that the nodes already run: its first pods start all at once, and so change nothing.`,
		Example: `  nodeagent render rollout -c worker.yaml --secret-name shop-node-1
  nodeagent render rollout -c worker.yaml --selector pool=payments --max-unavailable 10%`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) (err error) {
			if rollout.Secrets, err = secrets.parse(); err != nil {
				return err
			}
			loaded, compiled, err := a.compileOffline()
			if err != nil {
				return err
			}
			rollout.KubeletStated = a.stated.Kubelet != nil
			out, warnings, err := rollout.Render(loaded, compiled)
			a.printf("%s", out)
			a.printProblems(warnings)
			return err
		},
	}
	a.nodeFlags(cmd)
	secrets.add(cmd)
	f := cmd.Flags()
	f.StringVar(&rollout.Name, "name", "", "the DaemonSet's `NAME` (default nodeagent-POOL)")
	f.StringVar(&rollout.Namespace, "namespace", "kube-system", "the objects' `NAMESPACE`, which must allow privileged pods")
	f.StringToStringVar(&rollout.Selector, "selector", nil, "the labels of the pool's nodes, as `KEY=VALUE`,… (default: by the config's role and pool)")
	f.Lookup("selector").DefValue = "" // or the help would add "(default [])"
	f.StringVar(&rollout.MaxUnavailable, "max-unavailable", "1", "how many nodes change at a time, as a `NUMBER` or a percentage")
	f.StringVar(&rollout.Image, "image", "", "any `IMAGE` that the nodes have; nothing in it is run (default: the config's pause image)")
	return cmd
}

// formatCommand completes the command of one format. It calls format once the flags are parsed.
func (a *app) formatCommand(cmd *cobra.Command, format func() (delivery.Format, error)) *cobra.Command {
	var r deliveryFlags
	cmd.Args = cobra.NoArgs
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(*cobra.Command, []string) error {
		f, err := format()
		if err != nil {
			return err
		}
		return a.render(r, f)
	}
	a.nodeFlags(cmd)
	r.add(cmd)
	return cmd
}

func (a *app) render(r deliveryFlags, format delivery.Format) error {
	loaded, compiled, err := a.compileOffline()
	if err != nil {
		return err
	}
	in := delivery.InputOf(loaded, loaded.YAML(), compiled)
	if in.Binary, in.Embedded, err = r.read(); err != nil {
		return err
	}
	out, warnings, err := delivery.Render(in, format)
	if err != nil {
		return err
	}
	// After the output, where a terminal still shows them.
	a.printf("%s", out)
	a.printProblems(warnings)
	return nil
}
