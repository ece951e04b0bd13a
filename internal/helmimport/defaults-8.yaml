# Where cluster-azure 8.0.0, with cluster 7.0.0, differs from defaults-2.yaml.
global:
  components:
    containerd:
      containerRegistries:
        docker.io: null
cluster:
  internal:
    advancedConfiguration:
      kubelet:
        featureGates: [{name: MutableCSINodeAllocatableCount, enabled: true, minKubernetesVersion: 1.33.0}]
  providerIntegration:
    components:
      containerd:
        sandboxContainerImage: {tag: 3.10.1}
