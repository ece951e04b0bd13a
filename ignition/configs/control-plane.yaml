apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
  private: true
node:
  role: control-plane
  taints: []
disks:
  controlPlane: true
teleport:
  proxyServer: teleport.example.com:443
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}
