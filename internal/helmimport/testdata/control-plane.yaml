# For the control plane, imported from Helm values. What is left out has nodeagent's default.
apiVersion: nodeagent/v1
kind: NodeConfig

cluster:
  name: shop
  managementCluster: hub
  baseDomain: example.com
  private: true
  nodeCIDRs:
    - 10.0.0.0/16
  podCIDRs:
    - 192.168.0.0/16
  serviceCIDRs:
    - 172.31.0.0/16

node:
  role: control-plane
  # As with the chart, these replace kubeadm's control-plane taint.
  taints:
    - maintenance=true:PreferNoSchedule

kubelet:
  kubeReserved:
    # Follows the VM's size. The chart reserves 350m and 1280Mi on every VM.
    formula: giantswarm
    ephemeralStorage: 1024Mi
  systemReserved:
    cpu: 250m
    memory: 384Mi
  config:
    # As in the chart. Remove it unless pods set network sysctls.
    allowedUnsafeSysctls:
      - net.*

containerd:
  # Endpoints are tried in order, then the registry itself unless it is listed.
  registries:
    docker.io:
      mirrors:
        - endpoint: http://127.0.0.1:32767
        - endpoint: https://registry-1.docker.io
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/registry-1.docker.io-password}
        - endpoint: https://giantswarm.azurecr.io
    gsoci.azurecr.io:
      mirrors:
        - endpoint: https://zot.hub.example.com
        - endpoint: https://gsoci.azurecr.io

proxy:
  http: http://proxy.example.com:3128
  https: http://proxy.example.com:3128
  # Loopback, the cluster's domains and networks, and Azure's platform addresses are added.
  noProxy:
    - svc
    - local
    - git.example.com
    - 10.20.0.0/16

hardening:
  selinux: permissive

auditd:
  enabled: true

teleport:
  proxyServer: teleport.giantswarm.io:443
  # Deliver this file from the key joinToken of the Secret shop-teleport-join-token.
  joinToken: {file: /etc/nodeagent/secrets/teleport-token}

disks:
  # LUN 0 for etcd, 1 for containerd and 2 for the kubelet. The machine template attaches them.
  controlPlane: true
