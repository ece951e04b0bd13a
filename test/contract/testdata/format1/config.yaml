apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
  apiEndpoint: api.shop.example.com
  nodeCIDRs: [10.0.0.0/16]
node:
  pool: payments
  labels: {team: payments}
  taints: [dedicated=payments:NoSchedule, {key: spot, effect: NoExecute}]
kubelet:
  maxPods: 60
  kubeReserved: {formula: gke, ephemeralStorage: 1Gi}
  systemReserved: {cpu: 250m, memory: 384Mi}
  eviction:
    hard: {memory.available: 300Mi}
  config: {containerLogMaxSize: 50Mi}
containerd:
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.example.com
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/mirror-password}
proxy:
  https: http://proxy.example.com:3128
  noProxy: [git.example.com]
hardening:
  sysctls: {vm.swappiness: 10}
  kernelModules: [overlay]
auditd:
  enabled: true
  rules: [-w /etc/kubernetes -p wa -k kubernetes]
teleport:
  proxyServer: teleport.example.com:443
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}
disks:
  data: [{lun: 0, label: kubelet, mountPoint: /var/lib/kubelet}]
azure: {}
verify: {enabled: true}
