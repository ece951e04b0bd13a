# A layer over values.yaml, with one of each kind of custom file and unit. It needs chart 8.
global:
  components:
    containerd:
      cdi: {enabled: true, specDirs: [/etc/cdi, /opt/cdi]}
      debug: {level: debug}
cluster:
  internal:
    advancedConfiguration:
      files:
        - path: /etc/ssl/certs/corp.pem
          permissions: "0644"
          contentFrom: {secret: {name: corp-ca, key: ca.pem}}
        - path: /etc/sysctl.d/80-shop.conf
          permissions: "0644"
          contentFrom: {secret: {name: shop-files, key: sysctl}}
        - path: /etc/shop/node.env
          permissions: "0600"
          contentFrom: {secret: {name: shop-files, key: env}}
      preKubeadmCommands:
        - update-ca-certificates
        - sed -i s/HOST/$(hostname)/ /etc/shop/node.env
      workers:
        files:
          - path: /opt/bin/ship.sh
            permissions: "0750"
            owner: root:core
            contentFrom: {secret: {name: files, key: ship, prependClusterNameAsPrefix: true}}
          - path: /opt/bin/announce.sh
            permissions: "0755"
            contentFrom: {secret: {name: shop-files, key: announce}}
  providerIntegration:
    components:
      systemd:
        timesyncd: {ntp: [ntp1.example.com, "", ntp2.example.com]}
    kubeadmConfig:
      ignition:
        containerLinuxConfig:
          additionalConfig:
            systemd:
              units:
                - name: shipper.service
                  enabled: true
                  contents:
                    unit:
                      description: Ship logs
                      defaultDependencies: true
                      after: [containerd.service, network-online.target]
                      before: [kubelet.service]
                      partOf: [containerd.service]
                      requires: [containerd.service]
                      upholds: [iscsid.service]
                      wants: [network-online.target]
                      bindsTo: containerd.service
                    service:
                      type: simple
                      remainAfterExit: "no"
                      restart: always
                      environment: ['"TEAM=caffè ${X} $$ 100%%"']
                      environmentFile: [-/etc/default/shipper]
                      execStart: [/opt/bin/ship.sh --host %H]
                      additionalFields: |
                        Nice=5
                        RestartSec=3
                    install: {wantedBy: [multi-user.target]}
                - name: rpcbind.service
                  mask: true
                - name: announce.service
                  enabled: true
                  contents:
                    service:
                      type: oneshot
                      remainAfterExit: "yes"
                      additionalFields: ExecStart=/opt/bin/announce.sh {{ $.global.metadata.name }}
                    install: {wantedBy: [multi-user.target]}
    workers:
      kubeadmConfig:
        ignition:
          containerLinuxConfig:
            additionalConfig:
              systemd:
                units:
                  - name: shipper.service
                    dropins:
                      - {name: 10-workers.conf, contents: "\n[Service]\nCPUQuota=20%\n\n"}
                  - name: containerd.service
                    enabled: true
                    dropins:
                      - {name: 20-limits.conf, contents: "[Service]\nLimitMEMLOCK=infinity"}
                  - name: kubeadm.service
                    dropins:
                      - {name: 20-shop.conf, contents: "[Service]\nTimeoutStartSec=600"}
