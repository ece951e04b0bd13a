# A class that a variable switches to Flatcar, by a patch that replaces the whole kubeadm config. Its worker
# template has nothing but a flag that conflicts, so --replace empties it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: either
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, name: azure}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: either-control-plane}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: azure}
  workers:
    machineDeployments:
      - class: general
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: either-worker}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: azure}
  variables:
    - name: flatcar
      required: false
      schema:
        openAPIV3Schema: {type: boolean, default: false}
  patches:
    - name: flatcar
      enabledIf: "{{ .flatcar }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec
              value: {format: ignition, preKubeadmCommands: [echo flatcar]}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass: {names: [general]}
          jsonPatches:
            - op: add
              path: /spec/template/spec
              value: {format: ignition}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: either-control-plane
spec:
  template:
    spec:
      kubeadmConfigSpec:
        postKubeadmCommands: [echo done]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: either-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - {name: eviction-hard, value: "nodefs.available<0%"}
---
apiVersion: v1
kind: List
items:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: ubuntu}
    spec:
      topology: {classRef: {name: either}, version: v1.34.3}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: flatcar}
    spec:
      topology: {classRef: {name: either}, version: v1.34.3, variables: [{name: flatcar, value: true}]}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
