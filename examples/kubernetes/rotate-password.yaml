# Hands a mirror's new password to nodeagent on each node that is labelled for it. docs/recovery.md has
# the steps. A pod becomes ready only once its node has taken the password, so a rejected one stops the
# rollout at the first node.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rotate-mirror-password
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: rotate-mirror-password
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  minReadySeconds: 15
  template:
    metadata:
      labels:
        app: rotate-mirror-password
    spec:
      # The canary. Remove this to reach every node.
      nodeSelector:
        rotate-mirror-password: canary
      tolerations:
        - operator: Exists
      hostPID: true
      # The pod needs no network, and so starts on a node whose CNI is not up.
      hostNetwork: true
      automountServiceAccountToken: false
      initContainers:
        - name: apply
          # Any image with sh and nsenter. Take one that does not need the password being replaced.
          image: registry.example.com/library/busybox:1.37
          securityContext:
            privileged: true
          # systemd-run puts nodeagent in a unit of the host's, where it outlives the restart of containerd.
          command:
            - sh
            - -c
            - >-
              cat /secret/password |
              nsenter -t 1 -m -p --
              systemd-run --quiet --wait --pipe --collect --setenv=NODEAGENT_USER=rotate-mirror-password
              /opt/bin/nodeagent apply --probe --set-secret /etc/nodeagent/secrets/mirror-password=-
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
      containers:
        - name: done
          image: registry.example.com/library/busybox:1.37
          command: [sleep, "2147483647"]
          resources:
            requests: {cpu: 1m, memory: 4Mi}
      terminationGracePeriodSeconds: 1
      volumes:
        - name: secret
          secret:
            secretName: mirror-password
            defaultMode: 256 # 0400
