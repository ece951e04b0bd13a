# nodeagent as a kustomize function. Copy this file beside kustomization.yaml, list it there under
# `transformers`, and build with kustomize 5.7 or later and nodeagent on PATH:
#
#   kustomize build --enable-alpha-plugins --enable-exec .
#
# Without --enable-exec, kustomize skips the function and says nothing.
# This object is also the last layer of the config, so settings may follow its metadata.
apiVersion: nodeagent/v1
kind: NodeConfig
metadata:
  name: nodeagent
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: nodeagent
        # Paths are relative to the kustomization.
        args: [inject, --config, fleet.yaml]
