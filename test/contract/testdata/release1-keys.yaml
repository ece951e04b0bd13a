# Every key of the first release, so that none can move or change its encoding unnoticed.
# The values need not make sense together.
apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
  domain: cluster.example
  apiEndpoint: api.example.com:6443
  private: true
  nodeCIDRs: [10.0.0.0/16]
  podCIDRs: [192.168.0.0/16]
  serviceCIDRs: [172.31.0.0/16]
node:
  role: worker
  pool: payments
  address: 10.0.0.4
  labels: {team: payments, tier: ""}
  taints: [dedicated=payments:NoSchedule, {key: "a=b", value: c, effect: NoExecute}]
kubelet:
  maxPods: 60
  kubeReserved:
    formula: custom
    cpu: 100m
    memory: 1Gi
    ephemeralStorage: 2Gi
    pid: 1000
    brackets:
      cpu: [{upTo: 1, percent: 6}, {percent: 0.5}]
      memory: [{upTo: 4Gi, percent: 25}, {percent: 2}]
  systemReserved: {cpu: 250m, memory: 384Mi, ephemeralStorage: 1Gi, pid: 500}
  eviction:
    hard: {memory.available: 300Mi}
    soft: {memory.available: 600Mi}
    softGracePeriod: {memory.available: 1m}
    minimumReclaim: {nodefs.available: 1Gi}
    maxPodGracePeriod: 30
  imageGCHighThresholdPercent: 80
  imageGCLowThresholdPercent: 0
  imageMinimumGCAge: 2m
  imageMaximumGCAge: 24h
  shutdownGracePeriod: 5m
  shutdownGracePeriodCriticalPods: 1m
  featureGates: {NodeLogQuery: true, NodeSwap: false}
  acrCredentialProvider:
    enabled: true
    binDir: /opt/providers
    cloudConfig: /etc/kubernetes/azure.json
    matchImages: ["*.azurecr.io"]
    registryMirrors: {docker.io: shop.azurecr.io}
  config:
    allowedUnsafeSysctls: [net.*]
    logging: {verbosity: 2, format: json}
    memoryThrottlingFactor: 0.9
    serializeImagePulls: false
    reservedMemory: [null]
containerd:
  sandboxImage: registry.example.com/pause:3.9
  registries:
    docker.io:
      mirrors:
        - endpoint: http://mirror.example.com/hub
          overridePath: true
          credentials: {username: shop, password: one, auth: two, identityToken: {file: /secrets/three}}
          allowCredentialsOverHTTP: true
          ca: {file: /secrets/mirror-ca}
          clientCertificate: {certificate: {file: /secrets/certificate}, key: four}
          skipVerify: true
      fallback: false
      credentials: {username: shop, password: {file: /secrets/five}, auth: six, identityToken: seven}
      ca: eight
      clientCertificate: {certificate: nine, key: {file: /secrets/key}}
      skipVerify: true
    quay.io: {mirrors: []}
  runtimes:
    kata:
      type: io.containerd.kata.v2
      binary: /opt/bin/kata
      configPath: /etc/kata.toml
      podAnnotations: [io.katacontainers.*]
      privilegedWithoutHostDevices: true
  defaultRuntime: kata
  maxConcurrentDownloads: 6
  discardUnpackedLayers: true
  enableSELinux: true
proxy:
  http: http://shop:ten@proxy.example.com:3128
  https: {file: /secrets/proxy}
  noProxy: [git.example.com]
hardening:
  sysctls: {vm.swappiness: 10}
  skipSysctls: [net.ipv4.tcp_timestamps]
  kernelModules: [ip_vs]
  maskUnits: {docker.socket: true, sshkeys.service: false}
  leaveGroups: {core: [docker], admin: []}
  selinux: enforcing
auditd:
  enabled: true
  execve: false
  watches: true
  rules: [-w /etc/ssh -p wa -k ssh]
  maxLogSizeMB: 20
  maxLogFiles: 3
teleport:
  proxyServer: teleport.example.com:443
  joinMethod: azure
  joinToken: eleven
  tokenName: azure-nodes
  azureClientID: 11111111-2222-3333-4444-555555555555
  caPin: ["sha256:00"]
  labels: {env: test}
disks:
  controlPlane: true
  data: [{lun: 0, label: data, mountPoint: /data, filesystem: xfs, options: [noatime]}]
azure:
  endpoint: http://127.0.0.1:1
  nodeLabels: {size: true, zone: true, priority: true, tags: [team]}
  teleportLabels: {size: true, zone: true, priority: true, tags: [env]}
verify:
  enabled: true
  interval: 10m
  textfile: /var/lib/metrics/nodeagent.prom
  cis: true
