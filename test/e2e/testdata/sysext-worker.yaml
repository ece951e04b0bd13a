# Shaped like the flatcar-sysext flavour of Cluster API's Azure provider: the stock image, with
# Kubernetes from the operator's own additionalConfig.
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  clusterName: ${CLUSTER_NAME}
  selector: {}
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
              # It has no mode, which `strict` would refuse.
              - path: /opt/extensions/kubernetes/kubernetes-${KUBERNETES_VERSION}-x86-64.raw
                contents:
                  remote:
                    url: ${SYSEXT_URL}
              links:
              - path: /etc/extensions/kubernetes.raw
                target: /opt/extensions/kubernetes/kubernetes-${KUBERNETES_VERSION}-x86-64.raw
            systemd:
              units:
              - name: update-engine.service
                mask: ${DISABLE_UPDATES:=true}
              - name: locksmithd.service
                mask: true
              - name: kubeadm.service
                dropins:
                - name: 10-flatcar.conf
                  contents: |
                    [Unit]
                    After=oem-cloudinit.service containerd.service
      files:
      - path: /etc/kubernetes/azure.json
        owner: root:root
        permissions: "0644"
        contentFrom:
          secret:
            name: ${CLUSTER_NAME}-md-0-azure-json
            key: worker-node-azure.json
      joinConfiguration:
        nodeRegistration:
          name: '@@NAME@@'
          kubeletExtraArgs:
            cloud-provider: external
            # The lab has no cloud controller to give the Node its address.
            node-ip: 10.0.0.4
      preKubeadmCommands:
      - sed -i "s/@@NAME@@/$(curl -fsS http://files.lab.test/instance.json | jq -r .compute.name)/" /etc/kubeadm.yml
      postKubeadmCommands: []
