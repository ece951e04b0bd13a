# A class without a Cluster, in cloud-config format. Its patches replace `files`, and its templates have
# empty lists, which the API server drops.
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata:
  name: ${CLUSTER_CLASS_NAME}
spec:
  infrastructure:
    ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, name: azure}
  controlPlane:
    ref:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta1
      kind: KubeadmControlPlaneTemplate
      name: ${CLUSTER_CLASS_NAME}-control-plane
    machineInfrastructure:
      ref: &machine {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: azure}
  workers:
    machineDeployments:
    - class: general
      template:
        bootstrap:
          ref:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
            kind: KubeadmConfigTemplate
            name: ${CLUSTER_CLASS_NAME}-worker
        infrastructure:
          ref: *machine
    machinePools:
    - class: spot
      template:
        bootstrap:
          ref:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
            kind: KubeadmConfigTemplate
            name: ${CLUSTER_CLASS_NAME}-worker
        infrastructure:
          ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachinePoolTemplate, name: azure}
  patches:
  - name: cloudProviderConfig
    definitions:
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta1
        kind: KubeadmControlPlaneTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: replace
        path: /spec/template/spec/kubeadmConfigSpec/files
        valueFrom:
          template: |
            - path: /etc/kubernetes/azure.json
              permissions: "0644"
              contentFrom:
                secret:
                  name: "{{ .builtin.controlPlane.machineTemplate.infrastructureRef.name }}-azure-json"
                  key: control-plane-azure.json
    - selector:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
        kind: KubeadmConfigTemplate
        matchResources:
          machineDeploymentClass:
            names: [general]
          machinePoolClass:
            names: [spot]
      jsonPatches:
      - op: replace
        path: /spec/template/spec/files
        valueFrom:
          template: |
            - path: /etc/kubernetes/azure.json
              permissions: "0644"
              contentFrom:
                secret:
                  name: "{{ (default .builtin.machinePool .builtin.machineDeployment).infrastructureRef.name }}-azure-json"
                  key: worker-node-azure.json
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlaneTemplate
metadata:
  name: ${CLUSTER_CLASS_NAME}-control-plane
spec:
  template:
    spec:
      kubeadmConfigSpec:
        initConfiguration:
          nodeRegistration:
            name: '{{ ds.meta_data["local_hostname"] }}'
        files:
        - path: /etc/kubernetes/azure.json
          permissions: "0644"
          contentFrom:
            secret: {name: patched, key: control-plane-azure.json}
        preKubeadmCommands: []
        postKubeadmCommands: []
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_CLASS_NAME}-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ ds.meta_data["local_hostname"] }}'
      files:
      - path: /etc/kubernetes/azure.json
        permissions: "0644"
        contentFrom:
          secret: {name: patched, key: worker-node-azure.json}
      preKubeadmCommands: []
---
apiVersion: v1
kind: List
items:
- {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
- {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
- {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachinePoolTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
