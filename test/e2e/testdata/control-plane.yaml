# The first control plane of a private cluster on Cluster API's Flatcar image. The Cluster's endpoint
# reaches the node only through kubeadm's config.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: shop-control-plane
spec:
  version: v1.34.3
  replicas: 1
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachineTemplate
        name: shop-control-plane
  kubeadmConfigSpec:
    format: ignition
    ignition:
      containerLinuxConfig:
        additionalConfig: |
          systemd:
            units:
            - name: kubeadm.service
              dropins:
              - name: 10-flatcar.conf
                contents: |
                  [Unit]
                  After=containerd.service
    clusterConfiguration:
      imageRepository: images.lab.test
      # Down to etcd, this saves time under emulation, where a leader would also lose its lease.
      encryptionAlgorithm: ECDSA-P256
      apiServer:
        extraArgs:
        - {name: enable-priority-and-fairness, value: "false"}
        - {name: watch-cache, value: "false"}
      controllerManager:
        extraArgs:
        - {name: leader-elect, value: "false"}
        - {name: controllers, value: "csrapproving,csrsigning"}
      scheduler:
        extraArgs:
        - {name: leader-elect, value: "false"}
      etcd:
        local:
          dataDir: /var/lib/etcddisk/etcd
          # The lab's etcd is Debian's, and kubeadm picks the flags by this tag.
          imageTag: 3.5.16-0
    initConfiguration:
      skipPhases: [addon/coredns, addon/kube-proxy]
      timeouts:
        controlPlaneComponentHealthCheckSeconds: 360
    joinConfiguration:
      timeouts:
        controlPlaneComponentHealthCheckSeconds: 360
