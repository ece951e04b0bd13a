{{- $template := printf "%s-web-%s" .Release.Name (include "worker" . | sha256sum | trunc 5) -}}
apiVersion: cluster.x-k8s.io/{{ .Values.api }}
kind: MachineDeployment
metadata:
  name: {{ .Release.Name }}-web
  namespace: org-{{ .Release.Name }}
spec:
  clusterName: {{ .Release.Name }}
  template:
    spec:
      clusterName: {{ .Release.Name }}
      version: v1.34.3
      bootstrap:
        configRef:
          {{- include "ref" (list .Values.api "bootstrap" "KubeadmConfigTemplate" $template) | nindent 10 }}
      infrastructureRef:
        {{- include "ref" (list .Values.api "infrastructure" "AzureMachineTemplate" "web") | nindent 8 }}
---
apiVersion: bootstrap.cluster.x-k8s.io/{{ .Values.api }}
kind: KubeadmConfigTemplate
metadata:
  name: {{ $template }}
  namespace: org-{{ .Release.Name }}
spec:
  template:
    spec:
      {{- include "worker" . | nindent 6 }}
