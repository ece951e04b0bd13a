# One config for every node of a fleet. inject adds the cluster's name, the role and the pool.
apiVersion: nodeagent/v1
kind: NodeConfig
profile: upstream

containerd:
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.example.com
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/mirror-password}

auditd:
  enabled: true
