# Shaped like the machinepool flavour of Cluster API's Azure provider: a KubeadmConfig for cloud-init.
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata:
  name: shop-mp-0
spec:
  clusterName: shop
  template:
    spec:
      clusterName: shop
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: KubeadmConfig
          name: shop-mp-0
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: AzureMachinePool
        name: shop-mp-0
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfig
metadata:
  name: shop-mp-0
spec:
  files:
  - path: /etc/kubernetes/azure.json
    owner: root:root
    permissions: "0644"
    contentFrom:
      secret:
        name: shop-mp-0-azure-json
        key: worker-node-azure.json
  joinConfiguration:
    nodeRegistration:
      name: '{{ ds.meta_data["local_hostname"] }}'
