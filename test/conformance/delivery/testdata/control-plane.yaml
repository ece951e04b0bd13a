apiVersion: nodeagent/v1
kind: NodeConfig
cluster:
  name: shop
  managementCluster: hub
  baseDomain: nodes.invalid
  private: true
node:
  role: control-plane
  taints: []
disks:
  controlPlane: true
  data:
    - {lun: 3, label: scratch, mountPoint: /var/lib/scratch-space}
auditd:
  enabled: true
