# A layer over fleet.yaml, for: inject --for '*-gpu-*=gpu.yaml'
node:
  taints: [nvidia.com/gpu:NoSchedule]
kubelet:
  maxPods: 30
