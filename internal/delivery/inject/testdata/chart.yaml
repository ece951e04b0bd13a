---
# A cluster as a Helm chart sets it up with files, units and commands of its own.
apiVersion: v1
kind: Secret
metadata:
  name: shop-containerd
stringData:
  config.toml: |
    version = 2
    [plugins."io.containerd.grpc.v1.cri"]
    enable_cdi = true
    [plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
    endpoint = ["https://mirror.example.com", "https://user:url-password@old.example.com"]
    [plugins."io.containerd.grpc.v1.cri".registry.configs."old.example.com".auth]
    password = "toml-password"
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: shop, namespace: org-retail}
spec:
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: shop}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments-7c1e9
  namespace: org-retail
spec:
  template:
    spec:
      
      format: ignition
      ignition:  
          containerLinuxConfig:
            additionalConfig: |-
              systemd:
                units:   
                - name: tune.service
                  enabled: true
                  contents: |
                    [Service]
                    Type=oneshot
                    ExecStartPre=-/usr/bin/gpasswd -d core docker
                    ExecStart=/usr/sbin/sysctl -p /etc/sysctl.d/tune.conf
                # Nodes are replaced, never updated.
                - name: update-engine.service
                  mask: true
                - name: kubeadm.service
                  dropins:
                  - name: 10-flatcar.conf
                    contents: |
                      [Unit]
                      After=coreos-metadata.service
                      [Service]
                      EnvironmentFile=/run/metadata/*
                - name: teleport.service
                  enabled: true
                  contents: |
                    [Service]
                    ExecStart=/opt/bin/teleport start   
      joinConfiguration:
          nodeRegistration:
            name: ${HOSTNAME}
            kubeletExtraArgs:
              cloud-provider: external
              node-labels: ip=${COREOS_AZURE_IPV4_DYNAMIC},role=worker,giantswarm.io/machine-pool=shop-payments
          patches:
            directory: /etc/kubernetes/patches
      preKubeadmCommands:  
        - envsubst < /etc/kubeadm.yml > /etc/kubeadm.yml.tmp
        - mv /etc/kubeadm.yml.tmp /etc/kubeadm.yml
        - systemctl restart containerd
        - export HTTPS_PROXY=http://proxy.example.com:3128
        # The company's CA.
        - update-ca-certificates
      files:
        - path: /etc/sysctl.d/tune.conf
          permissions: "0644"
          content: |
            kernel.kptr_restrict = 2
            vm.overcommit_memory = 1
            net.ipv4.conf.all.rp_filter = 1
        - path: /etc/containerd/config.toml
          permissions: "0644"
          contentFrom:
            secret: {name: shop-containerd, key: config.toml}
        - path: /etc/kubernetes/patches/kubeletconfiguration.yaml
          permissions: "0644"
          content: |
            kubeReserved: {cpu: 350m}
            protectKernelDefaults: true
        - path: /etc/teleport-join-token
          permissions: "0644"
          contentFrom:
            secret: {name: shop-teleport-join-token, key: joinToken}
        - path: /etc/kubernetes/azure.json
          permissions: "0644"
          contentFrom:
            secret: {name: shop-payments-azure-json, key: worker-node-azure.json}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: shop-payments, namespace: org-retail}
spec:
  clusterName: shop
  template:
    spec:
      clusterName: shop
      version: v1.33.4
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: KubeadmConfigTemplate
          name: shop-payments-7c1e9
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: shop-payments}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: shop, namespace: org-retail}
spec:
  version: v1.33.4
  kubeadmConfigSpec:
    format: ignition
    clusterConfiguration:
      etcd:
        local:
          dataDir: /var/lib/etcddisk/etcd
    diskSetup:
      filesystems:
      - {device: /dev/disk/azure/scsi1/lun0, filesystem: ext4, label: etcd_disk}
    mounts:
    - - etcd_disk
      - /var/lib/etcddisk
    ignition:
      containerLinuxConfig:
        additionalConfig: |
          storage:
            disks:
            - device: /dev/disk/azure/scsi1/lun0
              partitions: [{number: 1}]
    postKubeadmCommands:
    - echo '127.0.0.1 apiserver.shop.example.com' >> /etc/hosts
