# nodeagent as a Helm 4 post-renderer:
#
#   helm plugin install packaging/helm
#   helm template shop ./chart --post-renderer nodeagent --post-renderer-args=--config=fleet.yaml
apiVersion: v1
type: postrenderer/v1
name: nodeagent
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/post-renderer
