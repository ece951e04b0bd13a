# A clusterctl template for stock Flatcar: Kubernetes is a sysext that additionalConfig downloads.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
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
  replicas: ${CONTROL_PLANE_MACHINE_COUNT:=3}
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    infrastructureRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachineTemplate
      name: ${CLUSTER_NAME}-control-plane
  kubeadmConfigSpec:
    format: ignition
    ignition:
      containerLinuxConfig:
        additionalConfig: |
          storage:
            files:
            # No mode, which is a warning that strict would make fatal.
            - path: /opt/sysexts/kubernetes-${KUBERNETES_VERSION}.raw
              contents:
                remote:
                  url: https://sysexts.invalid/${KUBERNETES_VERSION%.*}/kubernetes-${KUBERNETES_VERSION}.raw
            links:
            - path: /etc/extensions/kubernetes.raw
              target: /opt/sysexts/kubernetes-${KUBERNETES_VERSION}.raw
          systemd:
            units:
            - name: update-engine.service
              mask: ${NO_UPDATES:=true}
            - name: kubeadm.service
              dropins:
              - name: 10-flatcar.conf
                contents: |
                  [Unit]
                  After=containerd.service oem-cloudinit.service
    clusterConfiguration:
      controllerManager:
        extraArgs:
          cloud-provider: external
          cluster-name: ${CLUSTER_NAME}
    initConfiguration: &registration
      nodeRegistration:
        name: "@NAME@"
        kubeletExtraArgs:
          cloud-provider: external
    joinConfiguration: *registration
    files:
    - path: /etc/kubernetes/azure.json
      owner: root:root
      permissions: "0644"
      contentFrom:
        secret:
          name: ${CLUSTER_NAME}-control-plane-azure-json
          key: control-plane-azure.json
    preKubeadmCommands:
    - sed -i "s/@NAME@/$(hostname)/"
      /etc/kubeadm.yml
    postKubeadmCommands: []
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  clusterName: ${CLUSTER_NAME}
  selector:
    matchLabels: null
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: KubeadmConfigTemplate
          name: ${CLUSTER_NAME}-md-0
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: AzureMachineTemplate
        name: ${CLUSTER_NAME}-md-0
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  template:
    spec:
      format: ignition
      ignition:
        containerLinuxConfig:
          additionalConfig: |
            storage:
              files:
              - path: /opt/sysexts/kubernetes-${KUBERNETES_VERSION}.raw
                contents:
                  remote:
                    url: https://sysexts.invalid/${KUBERNETES_VERSION%.*}/kubernetes-${KUBERNETES_VERSION}.raw
              links:
              - path: /etc/extensions/kubernetes.raw
                target: /opt/sysexts/kubernetes-${KUBERNETES_VERSION}.raw
            systemd:
              units:
              - name: update-engine.service
                mask: ${NO_UPDATES:=true}
              - name: kubeadm.service
                dropins:
                - name: 10-flatcar.conf
                  contents: |
                    [Unit]
                    After=containerd.service oem-cloudinit.service
      joinConfiguration:
        nodeRegistration:
          name: "@NAME@"
          kubeletExtraArgs:
            cloud-provider: external
      files:
      - path: /etc/kubernetes/azure.json
        owner: root:root
        permissions: "0644"
        contentFrom:
          secret:
            name: ${CLUSTER_NAME}-md-0-azure-json
            key: worker-node-azure.json
      preKubeadmCommands:
      - sed -i "s/@NAME@/$(hostname)/" /etc/kubeadm.yml
      postKubeadmCommands: []
