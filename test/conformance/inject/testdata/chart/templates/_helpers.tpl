{{/* ref takes the API version, the group, the kind and the name. */}}
{{- define "ref" -}}
{{- if eq (index . 0) "v1beta1" -}}
apiVersion: {{ index . 1 }}.cluster.x-k8s.io/v1beta1
{{- else -}}
apiGroup: {{ index . 1 }}.cluster.x-k8s.io
{{- end }}
kind: {{ index . 2 }}
name: {{ index . 3 }}
{{- end }}

{{- define "registration" -}}
nodeRegistration:
  name: ${HOSTNAME}
  kubeletExtraArgs:
  {{- range $name, $value := dict "cgroup-driver" "systemd" "cloud-provider" "external" "node-ip" "${NODE_IP}" "node-labels" "ip=${NODE_IP}" }}
  {{- if eq $.Values.api "v1beta1" }}
    {{ $name }}: {{ $value }}
  {{- else }}
  - name: {{ $name }}
    value: {{ $value }}
  {{- end }}
  {{- end }}
patches:
  directory: /etc/kubernetes/patches
{{- end }}

{{- define "units" -}}
systemd:
  units:
  - name: locksmithd.service
    mask: true
  - name: kubeadm.service
    dropins:
    - name: 10-flatcar.conf
      contents: |
        [Unit]
        Requires=coreos-metadata.service
        After=coreos-metadata.service containerd.service
        [Service]
        EnvironmentFile=/run/metadata/*
  - name: teleport.service
    enabled: true
    contents: |
      [Service]
      ExecStart=/opt/bin/teleport start --config=/etc/teleport.yaml
      [Install]
      WantedBy=multi-user.target
{{- end }}

{{- define "file" -}}
- path: {{ index . 0 }}
  permissions: "0644"
  encoding: base64
  content: {{ index . 1 | b64enc }}
{{- end }}

{{- define "files" -}}
{{ include "file" (list "/etc/sysctl.d/hardening.conf" "kernel.kptr_restrict = 2\n") }}
{{ include "file" (list "/etc/containerd/certs.d/docker.io/hosts.toml" "[host.\"https://mirror.invalid\"]\n") }}
{{ include "file" (list "/etc/kubernetes/patches/kubeletconfiguration.yaml" "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 110\n") }}
{{ include "file" (list "/etc/systemd/system/containerd.service.d/http-proxy.conf" "[Service]\nEnvironment=HTTPS_PROXY=http://proxy.invalid:3128\n") }}
{{ include "file" (list "/etc/teleport.yaml" "version: v3\n") }}
{{ include "file" (list "/etc/motd.d/chart.conf" "Made by the chart\n") }}
- path: /etc/containerd/config.toml
  permissions: "0644"
  contentFrom:
    secret:
      name: {{ .Release.Name }}-containerd
      key: config.toml
{{- end }}

{{- define "commands" -}}
- envsubst </etc/kubeadm.yml >/run/kubeadm.yml && cp /run/kubeadm.yml /etc/kubeadm.yml
- systemctl restart containerd
- export HTTPS_PROXY=http://proxy.invalid:3128
# The operator's own.
- mkdir -p /var/log/apiserver
{{- end }}

{{- define "worker" -}}
format: ignition
ignition:
    containerLinuxConfig:
      additionalConfig: |-
        {{- include "units" . | nindent 8 }}
joinConfiguration:
  {{- include "registration" . | nindent 4 }}
preKubeadmCommands:
  {{- include "commands" . | nindent 2 }}
files:
  {{- include "files" . | nindent 2 }}
{{- end }}
