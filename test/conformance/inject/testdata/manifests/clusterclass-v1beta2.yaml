# A Flatcar class with two Clusters. Its templates have no lists: one patch creates `files` for every
# cluster, and another creates the commands only where a variable asks for them.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: flatcar
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, name: azure}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: flatcar-control-plane}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: azure}
  workers:
    machineDeployments:
      - class: general
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: flatcar-worker}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: azure}
    machinePools:
      - class: spot
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: flatcar-spot}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachinePoolTemplate, name: azure}
  variables:
    - name: announce
      required: false
      schema:
        openAPIV3Schema: {type: boolean, default: false}
  patches:
    - name: motd
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass: {names: ["*"]}
          jsonPatches:
            - op: add
              path: /spec/template/spec/files
              value:
                - {path: /etc/motd.d/class.conf, permissions: "0644", content: "Managed by Cluster API\n"}
    - name: announce
      enabledIf: "{{ .announce }}"
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass: {names: [general]}
          jsonPatches:
            - op: add
              path: /spec/template/spec/preKubeadmCommands
              valueFrom:
                template: '["echo joining {{ .builtin.cluster.name }}"]'
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: flatcar-control-plane
spec:
  template:
    spec:
      kubeadmConfigSpec:
        format: ignition
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: flatcar-worker
spec:
  template:
    spec:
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
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: flatcar-spot
spec:
  template:
    spec:
      format: ignition
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  topology:
    classRef: {name: flatcar}
    version: v1.34.3
    variables:
      - {name: announce, value: true}
    workers:
      machineDeployments:
        - {class: general, name: web}
        - {class: general, name: "2024"}
      machinePools:
        - {class: spot, name: batch}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: warehouse
spec:
  topology:
    classRef: {name: flatcar}
    version: v1.34.3
---
apiVersion: v1
kind: List
items:
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachinePoolTemplate, metadata: {name: azure}, spec: {template: {spec: {}}}}
