# A worker whose one command records whether the system's bundle trusts the registry before kubeadm runs.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments
spec:
  template:
    spec:
      format: ignition
      preKubeadmCommands:
      - curl -sS -o /dev/null -w '%{http_code}' --capath /var/empty https://registry.lab.test:5000/v2/ >/run/registry-answer 2>&1 || true
