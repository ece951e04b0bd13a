package helmimport

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// leftovers warns of each given value that the conversion has not read, unless it is known not to be a
// setting on the node. So a misspelt key, or one of a newer chart, is never dropped in silence.
func (c *converter) leftovers(given *yamldoc.Node, group value) {
	c.skipClusterSettings(group)
	c.nameKeptSettings()
	c.nameLostSettings(group)
	c.unread(given, c.values)
}

// skipClusterSettings passes over what shapes Azure's resources, the API server and the apps.
func (c *converter) skipClusterSettings(group value) {
	c.values.skip("baseDomain", "managementCluster", "provider", "cluster-shared", "internal.enableVpaResources", "internal.network",
		"cluster.internal.ephemeralConfiguration")
	c.values.at("global").skip("apps", "internal", "podSecurityStandards", "providerSpecific", "release")
	c.values.at("global.metadata").skip("annotations", "description", "labels", "organization", "preventDeletion", "servicePriority")
	c.values.at("global.connectivity").skip("allowedCIDRs", "bastion", "certManager", "dns", "network.allowAllEgress", "network.controlPlane",
		"network.workers", "network.pods.nodeCidrMaskSize")
	c.values.at(advanced).skip("appPlatform", "controlPlane.apiServer", "controlPlane.controllerManager", "controlPlane.etcd",
		"controlPlane.rolloutBefore", "controlPlane.scheduler")
	c.values.at(provider).skip("apps", "bastion", "clusterAnnotationsTemplateName", "environmentVariables",
		"hashSalt", "kubernetesVersion", "osImage", "pauseProperties", "provider", "resourcesApi", "useReleases",
		"workers.resources", "workers.kubeadmConfig.enabled", "controlPlane.kamaji",
		"controlPlane.resources", "controlPlane.kubeadmConfig.clusterConfiguration")
	group.skip("annotations", "apiServerPort", "containerdVolumeSizeGB", "disableHealthCheck", "encryptionAtHost", "etcdVolumeSizeGB",
		"failureDomain", "kubeletVolumeSizeGB", "labels", "machineHealthCheck", "maxSize", "minSize", "oidc", "replicas",
		"rootVolumeSizeGB", "strategy", "subnetName", "type")
}

// nameKeptSettings names the node settings that the chart goes on delivering.
func (c *converter) nameKeptSettings() {
	ours, other := c.roleKeys()
	custom := c.values.at(advanced)
	integration := c.values.at(provider)
	custom.skip(other)
	integration.skip(other)
	keep := func(v value, why string) {
		if v.inUse() {
			v.stays(why)
		}
	}

	const unlessOurs = "inject --replace removes only those whose job nodeagent takes over, and lists each"
	for _, v := range c.sections() {
		keep(v.at("preKubeadmCommands"), "of these commands, "+unlessOurs)
		keep(v.at("postKubeadmCommands"), "of these commands, "+unlessOurs)
	}
	for _, v := range []value{integration.at("kubeadmConfig"), integration.at(ours + ".kubeadmConfig")} {
		v.skip("ignition.containerLinuxConfig.strict")
		keep(v.at(additionalConfig+".storage"), "of these disks and directories, "+unlessOurs)
		keep(v.at("diskSetup"), "of these disks, "+unlessOurs)
		keep(v.at("mounts"), "of these mounts, "+unlessOurs)
		keep(v.at("enableGiantswarmUser"), "nodeagent creates no users")
	}
	keep(integration.at("connectivity.sshSsoPublicKey"), "nodeagent does not configure who may log in")
}

// nameLostSettings explains the node settings that neither the config nor the manifests will have.
func (c *converter) nameLostSettings(group value) {
	lose := func(v value, why, hint string) {
		if v.inUse() {
			v.lost(why, hint)
		}
	}
	for _, v := range []value{c.values.at(advanced + ".cgroupsv1"), group.at("cgroupsv1")} {
		lose(v, "nodeagent always uses the systemd cgroup driver", "move the pool to cgroups v2 first")
	}
	const template = "a template cannot be run here"
	lose(c.values.at(provider+".connectivity.proxy.noProxy.templateName"), template, "add its entries to proxy.noProxy")
	lose(c.values.at(provider+".registry.templateName"), template, "set containerd.sandboxImage")
	lose(c.values.at(provider+".registry.mirrorsTemplateName"), template, "replace containerd.registries with its mirrors")

	const dead = "this version of the chart no longer applies it to nodes"
	lose(c.values.at("internal.defaults"), dead, "set kubelet.eviction")
	lose(c.values.at("internal.sandboxContainerImage"), dead, "set containerd.sandboxImage")
	lose(c.values.at("internal.teleport"), dead, "set cluster.providerIntegration.teleport, or edit the teleport section")
}

// inUse marks v as dealt with, and reports whether the user has put something there.
func (v value) inUse() bool {
	v.seen.whole = true
	return v.given() && !isEmpty(v.node)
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
		c.unread(item, v.child(diag.IndexStep(i), item, item.Position))
	}
	known := slices.Collect(maps.Keys(v.seen.below))
	for _, e := range given.Entries {
		if v.seen.below[e.Key] != nil {
			c.unread(e.Value, v.child(e.Key, e.Value, e.Position))
			continue
		}
		secret := len(v.path) > 0 && v.key() == "credentials"
		if !e.Value.IsSet() && !secret {
			continue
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
