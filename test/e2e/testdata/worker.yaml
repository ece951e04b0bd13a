# The least that makes a worker, for the tests that add `render ignition` to it.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments
spec:
  template:
    spec:
      format: ignition
