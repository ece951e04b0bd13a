# A clusterctl template in v1beta2 for an image that has Kubernetes. It mounts the etcd disk itself.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: ${CLUSTER_NAME}-control-plane
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachineTemplate
        name: ${CLUSTER_NAME}-control-plane
  kubeadmConfigSpec:
    format: ignition
    ignition:
      containerLinuxConfig:
        strict: true
        additionalConfig: |
          storage:
            disks:
              - device: /dev/disk/azure/scsi1/lun0
                partitions:
                  - number: 1
    diskSetup:
      filesystems:
        - device: /dev/disk/azure/scsi1/lun0
          filesystem: ext4
          label: etcd_disk
          overwrite: false
    mounts:
      - [etcd_disk, /var/lib/etcddisk]
    clusterConfiguration:
      etcd:
        local:
          dataDir: /var/lib/etcddisk/etcd
    initConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: cloud-provider, value: external}
    joinConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: cloud-provider, value: external}
    files:
      - path: /etc/kubernetes/azure.json
        permissions: "0644"
        contentFrom:
          secret:
            name: ${CLUSTER_NAME}-control-plane-azure-json
            key: control-plane-azure.json
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  clusterName: ${CLUSTER_NAME}
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: ${CLUSTER_NAME}-md-0
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachineTemplate
        name: ${CLUSTER_NAME}-md-0
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  template:
    spec:
      format: ignition
      users:
        - name: operator
          sudo: ALL=(ALL) NOPASSWD:ALL
