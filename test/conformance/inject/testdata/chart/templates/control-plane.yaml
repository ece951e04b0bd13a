apiVersion: controlplane.cluster.x-k8s.io/{{ .Values.api }}
kind: KubeadmControlPlane
metadata:
  name: {{ .Release.Name }}
  namespace: org-{{ .Release.Name }}
spec:
  version: v1.34.3
  machineTemplate:
    {{- $ref := include "ref" (list .Values.api "infrastructure" "AzureMachineTemplate" "control-plane") }}
    {{- if eq .Values.api "v1beta1" }}
    infrastructureRef: {{- $ref | nindent 6 }}
    {{- else }}
    spec:
      infrastructureRef: {{- $ref | nindent 8 }}
    {{- end }}
  kubeadmConfigSpec:
    format: ignition
    ignition:
      containerLinuxConfig:
        additionalConfig: |
          {{- include "units" . | nindent 10 }}
    diskSetup:
      filesystems:
      {{- range $lun, $name := list "etcd" "containerd" "kubelet" }}
      - device: /dev/disk/azure/scsi1/lun{{ $lun }}
        filesystem: ext4
        label: {{ $name }}_disk
        overwrite: false
      {{- end }}
    mounts:
      - [etcd_disk, /var/lib/etcddisk]
      - [containerd_disk, /var/lib/containerd]
      - [kubelet_disk, /var/lib/kubelet]
    clusterConfiguration:
      etcd:
        local:
          dataDir: /var/lib/etcddisk/etcd
    initConfiguration:
      {{- include "registration" . | nindent 6 }}
    joinConfiguration:
      {{- include "registration" . | nindent 6 }}
    files:
    {{- include "files" . | nindent 4 }}
    - path: /etc/kubernetes/policies/audit-policy.yaml
      permissions: "0600"
      contentFrom:
        secret:
          name: {{ .Release.Name }}-audit
          key: policy
    preKubeadmCommands:
    {{- include "commands" . | nindent 4 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-audit
stringData:
  policy: |
    rules:
    {{- range until (int .Values.auditRules) }}
    - {level: Metadata, users: [user-{{ . }}]}
    {{- end }}
