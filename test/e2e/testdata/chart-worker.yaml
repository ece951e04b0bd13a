# Shaped like a worker of Giant Swarm's cluster-azure 8: its paths, units, commands and flags, with
# content of our own. Where nodeagent takes a job over, the value here differs from the config's.
apiVersion: v1
kind: Secret
metadata:
  name: shop-containerd
stringData:
  config.toml: |
    version = 2
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "chart.lab.test/pause:3.9"
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-teleport-join-token
stringData:
  joinToken: the-charts-token
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments-5e1f0
  labels:
    cluster.x-k8s.io/cluster-name: shop
    giantswarm.io/machine-deployment: shop-payments
spec:
  template:
    spec:
      format: ignition
      ignition:
        containerLinuxConfig:
          additionalConfig: |-
            systemd:
              units:
              - name: os-hardening.service
                enabled: true
                contents: |
                  [Service]
                  Type=oneshot
                  ExecStartPre=-/bin/bash -c "gpasswd -d core rkt; gpasswd -d core docker; gpasswd -d core wheel"
                  ExecStartPre=/bin/bash -c "until [ -f /etc/sysctl.d/hardening.conf ]; do sleep 1; done"
                  ExecStart=/usr/sbin/sysctl -p /etc/sysctl.d/hardening.conf
                  [Install]
                  WantedBy=multi-user.target
              - name: update-engine.service
                enabled: false
                mask: true
              - name: locksmithd.service
                enabled: false
                mask: true
              - name: sshkeys.service
                enabled: false
                mask: true
              - name: kubeadm.service
                dropins:
                - name: 10-flatcar.conf
                  contents: |
                    [Unit]
                    Requires=coreos-metadata.service
                    Wants=network-online.target
                    After=coreos-metadata.service containerd.service network-online.target
                    [Service]
                    Environment=PATH=/usr/sbin:/usr/bin:/opt/bin
                    EnvironmentFile=/run/metadata/*
              - name: containerd.service
                enabled: true
                contents: |
                dropins:
                - name: 10-change-cgroup.conf
                  contents: |
                    [Service]
                    CPUAccounting=true
                    MemoryAccounting=true
                    Slice=kubereserved.slice
              - name: audit-rules.service
                enabled: true
                dropins:
                - name: 10-wait-for-containerd.conf
                  contents: |
                    [Service]
                    ExecStartPre=/bin/bash -c "until [ -f /etc/audit/rules.d/containerd.rules ]; do sleep 1; done"
                    Restart=on-failure
              - name: teleport.service
                enabled: true
                contents: |
                  [Unit]
                  After=network.target
                  [Service]
                  ExecStart=/opt/bin/teleport start --roles=node --config=/etc/teleport.yaml --pid-file=/run/teleport.pid
                  ExecReload=/bin/kill -HUP $MAINPID
                  Restart=on-failure
                  [Install]
                  WantedBy=multi-user.target
            storage:
              filesystems:
              directories:
              - path: /var/lib/kubelet
                mode: 0750
      joinConfiguration:
        nodeRegistration:
          name: ${HOSTNAME}
          kubeletExtraArgs:
          - {name: cgroup-driver, value: systemd}
          - {name: cloud-provider, value: external}
          - {name: cloud-config, value: /etc/kubernetes/azure.json}
          - {name: healthz-bind-address, value: 0.0.0.0}
          - name: node-ip
            value: ${COREOS_AZURE_IPV4_DYNAMIC}
          - name: node-labels
            value: ip=${COREOS_AZURE_IPV4_DYNAMIC},role=worker,giantswarm.io/machine-pool=shop-payments,team=chart
          - {name: v, value: "2"}
          taints:
          - {key: dedicated, value: payments, effect: NoSchedule}
        patches:
          directory: /etc/kubernetes/patches
      preKubeadmCommands:
      - envsubst < /etc/kubeadm.yml > /etc/kubeadm.yml.tmp
      - mv /etc/kubeadm.yml.tmp /etc/kubeadm.yml
      - systemctl restart containerd
      - export HTTP_PROXY=http://proxy.lab.test:3128
      - export HTTPS_PROXY=http://proxy.lab.test:3128
      - export NO_PROXY="localhost,127.0.0.1,api.lab.test"
      - export http_proxy=http://proxy.lab.test:3128
      - export https_proxy=http://proxy.lab.test:3128
      - export no_proxy="localhost,127.0.0.1,api.lab.test"
      - mkdir -p /var/log/apiserver
      - chcon -R -t container_file_t /var/log/apiserver
      - restorecon -RFv /etc/kubernetes
      - update-ca-certificates
      - /bin/test ! -d /var/lib/kubelet && (/bin/mkdir -p /var/lib/kubelet && /bin/chmod 0750 /var/lib/kubelet)
      - sed -i -e 's/registry.k8s.io\/pause/chart.lab.test\/pause/' /etc/sysconfig/kubelet
      files:
      - path: /etc/sysctl.d/hardening.conf
        permissions: "0644"
        encoding: base64
        content: a2VybmVsLmtwdHJfcmVzdHJpY3QgPSAxCg==
      - path: /etc/containerd/config.toml
        permissions: "0644"
        contentFrom:
          secret: {name: shop-containerd, key: config.toml}
      - path: /etc/containerd/certs.d/images.lab.test/hosts.toml
        permissions: "0644"
        content: |
          server = "https://chart.lab.test"
      - path: /etc/selinux/config
        permissions: "0644"
        content: |
          SELINUX=permissive
          SELINUXTYPE=mcs
      - path: /etc/systemd/timesyncd.conf
        permissions: "0644"
        content: |
          [Time]
          NTP=time.lab.test
      - path: /etc/kubernetes/patches/kubeletconfiguration.yaml
        permissions: "0644"
        content: |
          apiVersion: kubelet.config.k8s.io/v1beta1
          kind: KubeletConfiguration
          protectKernelDefaults: true
          kubeReserved: {cpu: 350m, memory: 1280Mi}
          kubeReservedCgroup: /kubereserved.slice
          evictionHard: {memory.available: 200Mi}
      - path: /etc/systemd/logind.conf.d/zzz-kubelet-graceful-shutdown.conf
        permissions: "0700"
        content: |
          [Login]
          InhibitDelayMaxSec=300
      - path: /etc/systemd/system/containerd.service.d/http-proxy.conf
        permissions: "0644"
        content: |
          [Service]
          Environment="HTTP_PROXY=http://proxy.lab.test:3128" "HTTPS_PROXY=http://proxy.lab.test:3128" "NO_PROXY=localhost,127.0.0.1,api.lab.test"
      - path: /etc/systemd/system/kubelet.service.d/http-proxy.conf
        permissions: "0644"
        content: |
          [Service]
          Environment="HTTP_PROXY=http://proxy.lab.test:3128" "HTTPS_PROXY=http://proxy.lab.test:3128" "NO_PROXY=localhost,127.0.0.1,api.lab.test"
      - path: /etc/systemd/system/teleport.service.d/http-proxy.conf
        permissions: "0644"
        content: |
          [Service]
          Environment="HTTP_PROXY=http://proxy.lab.test:3128" "HTTPS_PROXY=http://proxy.lab.test:3128" "NO_PROXY=localhost,127.0.0.1,api.lab.test"
      - path: /etc/teleport-join-token
        permissions: "0644"
        contentFrom:
          secret: {name: shop-teleport-join-token, key: joinToken}
      - path: /opt/teleport-node-role.sh
        permissions: "0755"
        content: |
          #!/bin/sh
          echo worker
      - path: /etc/teleport.yaml
        permissions: "0644"
        content: |
          version: v3
          teleport:
            proxy_server: chart.lab.test:443
            join_params: {method: token, token_name: /etc/teleport-join-token}
          ssh_service:
            commands: [{name: role, command: [/opt/teleport-node-role.sh], period: 1m}]
      - path: /etc/audit/rules.d/99-default.rules
        permissions: "0640"
        content: |
          -a exit,always -F arch=b64 -S execve -k auditing
      - path: /etc/ssl/certs/corp.pem
        permissions: "0644"
        contentFrom:
          secret: {name: shop-node, key: mirror-ca.pem}
      - path: /etc/kubernetes/azure.json
        permissions: "0644"
        contentFrom:
          secret: {name: shop-payments-azure-json, key: worker-node-azure.json}
