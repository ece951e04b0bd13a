apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments
spec:
  template:
    spec:
      format: cloud-config
      joinConfiguration:
        nodeRegistration:
          taints:
            - key: dedicated
              value: payments
              effect: NoSchedule
      preKubeadmCommands:
        - systemctl mask --no-reload locksmithd.service sshkeys.service update-engine.service
        - systemctl enable --no-reload nodeagent-fetch.service nodeagent.service teleport-init.service teleport.service
        - systemctl daemon-reload
        - systemctl start --no-block teleport-init.service teleport.service
        - systemctl stop --no-block locksmithd.service sshkeys.service update-engine.service
        - systemctl start nodeagent.service || exit 1
        - systemctl start --no-block containerd.service
        - /opt/bin/nodeagent hook pre-kubeadm || exit 1
        - if test -f /etc/default/nodeagent-proxy; then set -a; . /etc/default/nodeagent-proxy; set +a; fi
      files:
        - path: /etc/nodeagent/config.yaml
          permissions: "0600"
          content: |
            apiVersion: nodeagent/v1
            kind: NodeConfig
            cluster:
              name: shop
              managementCluster: hub
              baseDomain: example.com
            node:
              pool: payments
              taints:
                - dedicated=payments:NoSchedule
            containerd:
              registries:
                docker.io:
                  mirrors:
                    - endpoint: https://mirror.example.com
                      credentials:
                        username: shop
                        password: {file: /etc/nodeagent/secrets/mirror-password}
            proxy:
              http: http://proxy.example.com:3128
              https: http://proxy.example.com:3128
            auditd:
              enabled: true
            teleport:
              proxyServer: teleport.example.com:443
              joinToken: {file: /etc/nodeagent/secrets/teleport-token}
        - path: /etc/nodeagent/fetch.env
          permissions: "0600"
          content: |
            url="https://files.example.com/v1/nodeagent.gz"
            sha512="0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
            gzip="yes"
            http_proxy="http://proxy.example.com:3128"
            https_proxy="http://proxy.example.com:3128"
            no_proxy="localhost,127.0.0.1,::1,.svc,.cluster.local,shop.example.com,169.254.169.254,168.63.129.16"
        - path: /etc/nodeagent/fetch.sh
          permissions: "0644"
          encoding: base64
          content: IyEvYmluL2Jhc2gKIyBmZXRjaC5zaCBTRVRUSU5HUyBUQVJHRVQ6IGRvd25sb2FkcyBub2RlYWdlbnQsIHVubGVzcyBUQVJHRVQgZXhpc3RzLgpzZXQgLXUgLW8gcGlwZWZhaWwKdGFyZ2V0PSQyClsgLWUgIiR0YXJnZXQiIF0gJiYgZXhpdCAwCgpmYWlsKCkgewogIGVjaG8gIm5vZGVhZ2VudDogRE9XTkxPQURfRkFJTEVEOiAkezEvLyQnXG4nLyB9IiA+JjIKICBleGl0IDEKfQp0cnkoKSB7CiAgb3V0PSQoIiRAIiAyPiYxKSB8fCBmYWlsICIke291dCMkJ1xuJ30iCn0KcHJveHlfZnJvbSgpIHsKICBbIC1zICIkMiIgXSB8fCBmYWlsICJ0aGUgcHJveHkncyBVUkwgYmVsb25ncyBpbiAkMiwgd2hpY2ggaXMgbWlzc2luZyBvciBlbXB0eSIKICBleHBvcnQgIiQxPSQodHIgLWQgJ1xyXG4nIDwiJDIiKSIKfQoKc2Vjb25kcz02MCBnemlwPScnIGNhPScnIGh0dHBfcHJveHlfZmlsZT0nJyBodHRwc19wcm94eV9maWxlPScnCnVybD0nJyBzaGE1MTI9JycKWyAtciAiJDEiIF0gfHwgZmFpbCAiY2Fubm90IHJlYWQgJDEiCiMgc2hlbGxjaGVjayBzb3VyY2U9L2Rldi9udWxsCi4gIiQxIgpleHBvcnQgaHR0cF9wcm94eSBodHRwc19wcm94eSBub19wcm94eQpbIC16ICIkaHR0cF9wcm94eV9maWxlIiBdIHx8IHByb3h5X2Zyb20gaHR0cF9wcm94eSAiJGh0dHBfcHJveHlfZmlsZSIKWyAteiAiJGh0dHBzX3Byb3h5X2ZpbGUiIF0gfHwgcHJveHlfZnJvbSBodHRwc19wcm94eSAiJGh0dHBzX3Byb3h5X2ZpbGUiCgp3b3JrPSR0YXJnZXQucGFydGlhbAp0cmFwICdybSAtcmYgIiR3b3JrIicgRVhJVAp0cmFwICdmYWlsICJzdG9wcGVkIGJ5IGEgc2lnbmFsIicgVEVSTQp0cnkgcm0gLXJmICIkd29yayIKdHJ5IG1rZGlyIC1wICIkd29yayIKCm9wdGlvbnM9KC0tZmFpbCAtLXNpbGVudCAtLXNob3ctZXJyb3IgLS1sb2NhdGlvbiAtLWdsb2JvZmYgLS1wcm90byAnPWh0dHAsaHR0cHMnCiAgLS1jb25uZWN0LXRpbWVvdXQgMTAgLS1zcGVlZC1saW1pdCAxMDI0IC0tc3BlZWQtdGltZSAxNSAtLW91dHB1dCAiJHdvcmsvZG93bmxvYWQiKQppZiBbIC1uICIkY2EiIF07IHRoZW4KICB0cnkgY3AgIiRjYSIgIiR3b3JrL2NhIgogIGNhdCAvZXRjL3NzbC9jZXJ0cy9jYS1jZXJ0aWZpY2F0ZXMuY3J0ID4+IiR3b3JrL2NhIiAyPi9kZXYvbnVsbAogIG9wdGlvbnMrPSgtLWNhY2VydCAiJHdvcmsvY2EiIC0tcHJveHktY2FjZXJ0ICIkd29yay9jYSIpCmZpCgojIFRoZSBVUkwgbWF5IGhvbGQgYSB0b2tlbiwgc28gaXQgc3RheXMgb3V0IG9mIGN1cmwncyBhcmd1bWVudHMgYW5kIG9mIG1lc3NhZ2VzLgpzaG93bj0ke3VybCUlXD8qfQp1bnRpbCBjYXVzZT0kKGN1cmwgLS1kaXNhYmxlICIke29wdGlvbnNbQF19IiAtLW1heC10aW1lICQoKHNlY29uZHMgPiBTRUNPTkRTID8gc2Vjb25kcyAtIFNFQ09ORFMgOiAxKSkgXAogIC0tY29uZmlnIC0gMj4mMSA8PDwidXJsID0gXCIkdXJsXCIiKTsgZG8KICBjYXVzZT0ke2NhdXNlJSUkJ1xuJyp9CiAgIyBjdXJsIHF1b3RlcyBhIHByb3h5IFVSTCB0aGF0IGl0IGNhbm5vdCBwYXJzZSwgcGFzc3dvcmQgaW5jbHVkZWQuCiAgW1sgJGNhdXNlID09ICpbUHBdcm94eSpcJyogXV0gJiYgY2F1c2U9IiR7Y2F1c2UlJVwnKn08cmVkYWN0ZWQ+IgogICgoU0VDT05EUyArIDMgPCBzZWNvbmRzKSkgfHwgZmFpbCAiJHNob3duOiAkY2F1c2UiCiAgc2xlZXAgJCgoU0VDT05EUyA8IDEwID8gMSA6IDIpKQpkb25lCgp0cnkgc2hhNTEyc3VtICIkd29yay9kb3dubG9hZCIKWyAiJHtvdXQ6OjEyOH0iID0gIiRzaGE1MTIiIF0gfHwgZmFpbCAiJHNob3duOiBTSEEtNTEyIGlzICR7b3V0OjoxMjh9LCBub3QgJHNoYTUxMiIKaWYgWyAtbiAiJGd6aXAiIF07IHRoZW4KICB0cnkgbXYgIiR3b3JrL2Rvd25sb2FkIiAiJHdvcmsvZG93bmxvYWQuZ3oiCiAgdHJ5IGd6aXAgLWQgIiR3b3JrL2Rvd25sb2FkLmd6IgpmaQp0cnkgY2htb2QgMDc1NSAiJHdvcmsvZG93bmxvYWQiCnRyeSBzeW5jICIkd29yay9kb3dubG9hZCIKdHJ5IG12ICIkd29yay9kb3dubG9hZCIgIiR0YXJnZXQiCg==
        - path: /etc/systemd/system/kubeadm.service.d/50-nodeagent.conf
          permissions: "0644"
          content: |
            [Unit]
            Requires=nodeagent.service
            Wants=containerd.service
            After=nodeagent.service

            [Service]
            EnvironmentFile=-/etc/default/nodeagent-proxy
            ExecStartPre=/opt/bin/nodeagent hook pre-kubeadm
        - path: /etc/systemd/system/nodeagent-confirm.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Confirm or roll back what nodeagent changed at boot
            After=nodeagent.service containerd.service kubelet.service kubeadm.service

            [Service]
            Type=exec
            ExecStart=/opt/bin/nodeagent hook confirm
        - path: /etc/systemd/system/nodeagent-fetch.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Download nodeagent
            ConditionPathExists=!/opt/bin/nodeagent
            # Not network-online.target: systemd would wait for it on every boot, before it
            # looks at the condition. The script retries until the network is there.
            After=network.target
            Before=nodeagent.service teleport-init.service

            [Service]
            Type=oneshot
            ExecStart=/bin/bash /etc/nodeagent/fetch.sh /etc/nodeagent/fetch.env /opt/bin/nodeagent
            StandardError=journal+console
            TimeoutStartSec=75

            [Install]
            RequiredBy=nodeagent.service teleport-init.service
        - path: /etc/systemd/system/nodeagent-watch-join.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Say on the console why this node does not join
            After=nodeagent.service
            ConditionPathExists=!/etc/kubernetes/kubelet.conf

            [Service]
            Type=exec
            ExecStart=/opt/bin/nodeagent hook watch-join
        - path: /etc/systemd/system/nodeagent.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Configure this Kubernetes node
            Wants=nodeagent-confirm.service nodeagent-watch-join.service
            After=network.target teleport-init.service
            Before=containerd.service kubelet.service kubeadm.service

            [Service]
            Type=oneshot
            RemainAfterExit=yes
            ExecStart=/opt/bin/nodeagent hook boot
            TimeoutStartSec=130

            [Install]
            WantedBy=multi-user.target
        - path: /etc/systemd/system/teleport-init.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Put Teleport's config and join token in place
            Before=teleport.service

            [Service]
            Type=oneshot
            RemainAfterExit=yes
            ExecStart=/opt/bin/nodeagent hook teleport-init
            TimeoutStartSec=20

            [Install]
            WantedBy=multi-user.target
        - path: /etc/systemd/system/teleport.service
          permissions: "0644"
          content: |
            [Unit]
            Description=Teleport node agent
            Wants=teleport-init.service
            After=network.target teleport-init.service
            StartLimitIntervalSec=0

            [Service]
            EnvironmentFile=-/etc/default/nodeagent-teleport
            ExecStartPre=/usr/bin/test -s /etc/teleport.yaml
            ExecStartPre=/opt/bin/teleport configure --test /etc/teleport.yaml
            ExecStart=/opt/bin/teleport start --config /etc/teleport.yaml --pid-file /run/teleport.pid
            ExecReload=/opt/bin/nodeagent hook teleport-reload
            PIDFile=/run/teleport.pid
            Restart=always
            RestartSec=5
            LimitNOFILE=524288

            [Install]
            WantedBy=multi-user.target
        - path: /etc/nodeagent/secrets/mirror-password
          permissions: "0600"
          contentFrom:
            secret:
              name: shop-node
              key: mirror-password
        - path: /etc/nodeagent/secrets/teleport-token
          permissions: "0600"
          contentFrom:
            secret:
              name: shop-node
              key: teleport-token
