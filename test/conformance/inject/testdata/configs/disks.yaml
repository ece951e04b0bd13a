apiVersion: nodeagent/v1
kind: NodeConfig
disks:
  controlPlane: true
