apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: nodes.invalid
  apiEndpoint: api.nodes.invalid
node:
  pool: payments
  taints: ["gpu=on:NoSchedule"]
containerd:
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.invalid
          credentials:
            username: shop
            # What each templating step on the way would take for its own.
            password: "${HOME} $$ $public_ipv4 {{ ds.x }} {% raw %} {# \\/ \\\\"
proxy:
  https: http://proxy.invalid:3128
auditd:
  enabled: true
teleport:
  proxyServer: teleport.invalid:443
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}
