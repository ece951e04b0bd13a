apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  managementCluster: hub
  baseDomain: nodes.invalid
containerd:
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.invalid
          credentials:
            username: shop
            # What each templating step on the way would take for its own.
            password: "${HOME} $$ {{ ds.x }} {{ .builtin }} {% raw %} {# x"
    quay.io:
      mirrors:
        - endpoint: https://quay-mirror.invalid
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/mirror-password}
proxy:
  https: http://proxy.invalid:3128
auditd:
  enabled: true
teleport:
  proxyServer: teleport.invalid:443
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}
