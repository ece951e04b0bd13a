apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
node:
  pool: payments
  taints: [dedicated=payments:NoSchedule]
containerd:
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.example.com
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/mirror-password}
teleport:
  proxyServer: teleport.example.com:443
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}
proxy:
  http: http://proxy.example.com:3128
  https: http://proxy.example.com:3128
auditd:
  enabled: true
