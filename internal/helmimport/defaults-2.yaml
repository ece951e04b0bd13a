# What a node gets from cluster-azure 2.1.2, with cluster 2.2.3, where the values are silent.
global:
  components:
    containerd:
      containerRegistries:
        docker.io: [{endpoint: registry-1.docker.io}, {endpoint: giantswarm.azurecr.io}]
        gsoci.azurecr.io: [{endpoint: gsoci.azurecr.io}]
      localRegistryCache: {enabled: false, port: 32767}
      managementClusterRegistryCache: {enabled: true, mirroredRegistries: [gsoci.azurecr.io]}
  connectivity:
    baseDomain: azuretest.gigantic.io
    network:
      mode: public
      hostCidr: 10.0.0.0/16
      pods: {cidrBlocks: [192.168.0.0/16]}
      services: {cidrBlocks: [172.31.0.0/16]}
cluster:
  internal:
    advancedConfiguration:
      registry: gsoci.azurecr.io
      kubelet:
        kubeReserved: {cpu: 350m, memory: 1280Mi, ephemeralStorage: 1024Mi}
        systemReserved: {cpu: 250m, memory: 384Mi}
  providerIntegration:
    components:
      containerd:
        sandboxContainerImage: {name: giantswarm/pause, tag: "3.9"}
    teleport: {enabled: true, proxyAddr: "teleport.giantswarm.io:443"}
    useReleases: true
    workers:
      defaultNodePools:
        def00: {customNodeLabels: [label=default]}
