# A control plane of a private cluster, with its three data disks.
apiVersion: nodeagent/v1
kind: NodeConfig

cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
  private: true

node:
  role: control-plane

disks:
  controlPlane: true

kubelet:
  kubeReserved:
    ephemeralStorage: 1Gi

containerd:
  registries:
    gsoci.azurecr.io:
      mirrors:
        - endpoint: https://zot.hub.example.com

auditd:
  enabled: true

teleport:
  proxyServer: teleport.example.com:443
  joinMethod: azure
  tokenName: shop-nodes
