package helmimport

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/yamldoc"
)

// leftovers warns of each given value that the conversion has not read, unless it is known not to be a
// setting on the node. So a misspelt key, or one of a newer chart, is never dropped in silence.
func (c *converter) leftovers(given *yamldoc.Node, group value) {
	c.skipClusterSettings(group)
	c.nameLostSettings(group)
	c.unread(given, c.values)
}

// skipClusterSettings passes over what shapes Azure's resources, the API server and the apps.
func (c *converter) skipClusterSettings(group value) {
	c.values.skip("baseDomain", "managementCluster", "provider", "cluster-shared", "internal.enableVpaResources", "internal.network",
		"cluster.internal.ephemeralConfiguration")
	c.values.at("global").skip("apps", "internal", "podSecurityStandards", "providerSpecific", "release")
	c.values.at("global.metadata").skip("annotations", "description", "labels", "organization", "preventDeletion", "servicePriority")
	c.values.at("global.connectivity").skip("allowedCIDRs", "bastion", "network.allowAllEgress", "network.controlPlane",
		"network.workers", "network.pods.nodeCidrMaskSize")
	c.values.at(advanced).skip("appPlatform", "controlPlane.apiServer", "controlPlane.controllerManager", "controlPlane.etcd",
		"controlPlane.rolloutBefore")
	c.values.at("cluster.providerIntegration").skip("apps", "bastion", "clusterAnnotationsTemplateName", "environmentVariables",
		"hashSalt", "kubernetesVersion", "osImage", "pauseProperties", "provider", "resourcesApi", "useReleases",
		"workers.resources", "controlPlane.resources", "controlPlane.kubeadmConfig.clusterConfiguration")
	group.skip("annotations", "apiServerPort", "containerdVolumeSizeGB", "disableHealthCheck", "encryptionAtHost", "etcdVolumeSizeGB",
		"failureDomain", "kubeletVolumeSizeGB", "labels", "machineHealthCheck", "maxSize", "minSize", "oidc", "replicas",
		"rootVolumeSizeGB", "subnetName", "type")
}

// nameLostSettings explains the node settings for which a NodeConfig has no place.
func (c *converter) nameLostSettings(group value) {
	ours, other := "workers", "controlPlane"
	if c.opts.ControlPlane {
		ours, other = other, ours
	}
	custom, provider := c.values.at(advanced), c.values.at("cluster.providerIntegration")
	custom.skip(other)
	provider.skip(other)
	lose := func(v value, why, hint string) {
		if v.seen.whole = true; v.given() && !isEmpty(v.node) {
			v.lost(why, hint)
		}
	}

	const keep = "keep it in the KubeadmConfig, beside what nodeagent render capi adds"
	for _, v := range []value{custom, custom.at(ours), provider.at("kubeadmConfig"), provider.at(ours + ".kubeadmConfig")} {
		lose(v.at("files"), "nodeagent writes only its own files", keep+"; sysctls and audit rules have sections of their own")
		lose(v.at("preKubeadmCommands"), "nodeagent runs no commands", keep)
		lose(v.at("postKubeadmCommands"), "nodeagent runs no commands", keep)
	}
	for _, v := range []value{provider.at("kubeadmConfig"), provider.at(ours + ".kubeadmConfig")} {
		lose(v.at("ignition"), "nodeagent writes only its own units and directories", keep)
		lose(v.at("diskSetup"), "disks are described by their LUN", "list them in disks.data")
		lose(v.at("mounts"), "disks are described by their LUN", "list them in disks.data")
		lose(v.at("enableGiantswarmUser"), "nodeagent creates no users", keep)
	}
	for _, v := range []value{custom.at("cgroupsv1"), group.at("cgroupsv1")} {
		lose(v, "nodeagent always uses the systemd cgroup driver", "move the pool to cgroups v2 first")
	}
	lose(provider.at("components.systemd"), "nodeagent does not configure the clock", keep)
	lose(provider.at("connectivity.sshSsoPublicKey"), "nodeagent does not configure SSH", keep)
	lose(provider.at("connectivity.proxy.noProxy.templateName"), "a template cannot be run here", "add its entries to proxy.noProxy")
	lose(provider.at("registry"), "a template cannot be run here", "set containerd.sandboxImage")

	const dead = "this version of the chart no longer applies it to nodes"
	lose(c.values.at("internal.defaults"), dead, "set kubelet.eviction")
	lose(c.values.at("internal.sandboxContainerImage"), dead, "set containerd.sandboxImage")
	lose(c.values.at("internal.teleport"), dead, "set cluster.providerIntegration.teleport, or edit the teleport section")
}

func isEmpty(n *yamldoc.Node) bool {
	if on, ok := n.Boolean(); ok {
		return !on
	}
	return !n.IsSet() || n.Text == "" && len(n.Items)+len(n.Entries) == 0
}

func (c *converter) unread(given *yamldoc.Node, v value) {
	if v.seen.whole {
		return
	}
	for i, item := range given.Items {
		c.unread(item, v.child(index(i), item, item.Position))
	}
	var known []string
	for _, e := range given.Entries {
		if v.seen.below[e.Key] != nil {
			c.unread(e.Value, v.child(e.Key, e.Value, e.Position))
			continue
		}
		secret := len(v.path) > 0 && v.key() == "credentials"
		if !e.Value.IsSet() && !secret {
			continue
		}
		if known == nil {
			known = slices.Collect(maps.Keys(v.seen.below))
		}
		name := strconv.Quote(e.Key)
		p := diag.Problem{Severity: diag.Warning, Path: v.path}
		if secret {
			name = "this key" // it may be the part of a password after a comma
		}
		p.Message = "not carried over: " + name + " is not a known setting"
		p.Suggest(e.Key, known)
		e.Place(&p)
		c.problems = append(c.problems, p)
	}
}
