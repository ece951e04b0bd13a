# A private API server, in cloud-config format. Azure's internal load balancer does not answer its own
# members, so the template's commands point the API server's name at the machine itself.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneRef:
    apiVersion: controlplane.cluster.x-k8s.io/v1beta1
    kind: KubeadmControlPlane
    name: ${CLUSTER_NAME}-control-plane
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    infrastructureRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachineTemplate
      name: ${CLUSTER_NAME}-control-plane
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        timeoutForControlPlane: 20m
      etcd:
        local:
          dataDir: /var/lib/etcddisk/etcd
    diskSetup:
      partitions:
      - {device: /dev/disk/azure/scsi1/lun0, layout: true, overwrite: false, tableType: gpt}
      filesystems:
      - {device: /dev/disk/azure/scsi1/lun0, filesystem: ext4, label: etcd_disk}
    mounts:
    - - LABEL=etcd_disk
      - /var/lib/etcddisk
    initConfiguration:
      nodeRegistration:
        name: '{{ ds.meta_data["local_hostname"] }}'
    joinConfiguration:
      nodeRegistration:
        name: '{{ ds.meta_data["local_hostname"] }}'
    preKubeadmCommands:
    - test ! -f /run/kubeadm/kubeadm.yaml || echo '127.0.0.1 apiserver.${CLUSTER_NAME}.private.invalid'
      >> /etc/hosts
    postKubeadmCommands:
    - test -f /run/kubeadm/kubeadm.yaml || echo '127.0.0.1 apiserver.${CLUSTER_NAME}.private.invalid'
      >> /etc/hosts
