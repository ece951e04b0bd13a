# Frozen: never update this. The first release (bb1ba97) printed it for the config inside, with
#   render capi --secret-name shop-node --binary-url http://files.lab.test/nodeagent --binary-sha512 ZEROES
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: shop-payments
spec:
  template:
    spec:
      format: ignition
      ignition:
        containerLinuxConfig:
          strict: true
          additionalConfig: |
            systemd:
              units:
                - name: locksmithd.service
                  mask: true
                - name: nodeagent-fetch.service
                  enabled: true
                - name: nodeagent.service
                  enabled: true
                - name: sshkeys.service
                  mask: true
                - name: teleport-init.service
                  enabled: true
                - name: teleport.service
                  enabled: true
                - name: update-engine.service
                  mask: true
      joinConfiguration:
        nodeRegistration:
          taints:
            - key: dedicated
              value: payments
              effect: NoSchedule
      files:
        - path: /etc/nodeagent/config.yaml
          permissions: "0600"
          content: |
            apiVersion: nodeagent/v1
            kind: NodeConfig
            cluster:
              name: shop
              managementCluster: hub
              baseDomain: lab.test
              apiEndpoint: api.lab.test:6443
            node:
              pool: payments
              labels:
                team: payments
              taints:
                - dedicated=payments:NoSchedule
            kubelet:
              maxPods: 50
              config:
                containerLogMaxSize: 50Mi
            containerd:
              sandboxImage: images.lab.test/pause:3.9
              registries:
                _default:
                  mirrors:
                    - endpoint: https://registry.lab.test:5000
                      credentials:
                        username: lab
                        password: {file: /etc/nodeagent/secrets/mirror-password}
                      ca: {file: /etc/nodeagent/secrets/mirror-ca.pem}
                  fallback: false
            auditd:
              enabled: true
              execve: false
            teleport:
              proxyServer: teleport.lab.test:443
              joinToken: {file: /etc/nodeagent/secrets/teleport-token}
            disks:
              data:
                - lun: 0
                  label: kubelet_disk
                  mountPoint: /var/lib/kubelet
        - path: /etc/nodeagent/fetch.env
          permissions: "0600"
          content: |
            url="http://files.lab.test/nodeagent"
            sha512="00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
        - path: /etc/nodeagent/fetch.sh
          permissions: "0644"
          encoding: base64
          content: IyEvYmluL2Jhc2gKIyBmZXRjaC5zaCBTRVRUSU5HUyBUQVJHRVQ6IGRvd25sb2FkcyBub2RlYWdlbnQsIHVubGVzcyBUQVJHRVQgZXhpc3RzLgpzZXQgLXUgLW8gcGlwZWZhaWwKdGFyZ2V0PSQyClsgLWUgIiR0YXJnZXQiIF0gJiYgZXhpdCAwCgpmYWlsKCkgewogIGVjaG8gIm5vZGVhZ2VudDogRE9XTkxPQURfRkFJTEVEOiAkezEvLyQnXG4nLyB9IiA+JjIKICBleGl0IDEKfQp0cnkoKSB7CiAgb3V0PSQoIiRAIiAyPiYxKSB8fCBmYWlsICIke291dCMkJ1xuJ30iCn0KcHJveHlfZnJvbSgpIHsKICBbIC1zICIkMiIgXSB8fCBmYWlsICJ0aGUgcHJveHkncyBVUkwgYmVsb25ncyBpbiAkMiwgd2hpY2ggaXMgbWlzc2luZyBvciBlbXB0eSIKICBleHBvcnQgIiQxPSQodHIgLWQgJ1xyXG4nIDwiJDIiKSIKfQoKc2Vjb25kcz02MCBnemlwPScnIGNhPScnIGh0dHBfcHJveHlfZmlsZT0nJyBodHRwc19wcm94eV9maWxlPScnCnVybD0nJyBzaGE1MTI9JycKWyAtciAiJDEiIF0gfHwgZmFpbCAiY2Fubm90IHJlYWQgJDEiCiMgc2hlbGxjaGVjayBzb3VyY2U9L2Rldi9udWxsCi4gIiQxIgpleHBvcnQgaHR0cF9wcm94eSBodHRwc19wcm94eSBub19wcm94eQpbIC16ICIkaHR0cF9wcm94eV9maWxlIiBdIHx8IHByb3h5X2Zyb20gaHR0cF9wcm94eSAiJGh0dHBfcHJveHlfZmlsZSIKWyAteiAiJGh0dHBzX3Byb3h5X2ZpbGUiIF0gfHwgcHJveHlfZnJvbSBodHRwc19wcm94eSAiJGh0dHBzX3Byb3h5X2ZpbGUiCgp3b3JrPSR0YXJnZXQucGFydGlhbAp0cmFwICdybSAtcmYgIiR3b3JrIicgRVhJVAp0cmFwICdmYWlsICJzdG9wcGVkIGJ5IGEgc2lnbmFsIicgVEVSTQp0cnkgcm0gLXJmICIkd29yayIKdHJ5IG1rZGlyIC1wICIkd29yayIKCm9wdGlvbnM9KC0tZmFpbCAtLXNpbGVudCAtLXNob3ctZXJyb3IgLS1sb2NhdGlvbiAtLWdsb2JvZmYgLS1wcm90byAnPWh0dHAsaHR0cHMnCiAgLS1jb25uZWN0LXRpbWVvdXQgMTAgLS1zcGVlZC1saW1pdCAxMDI0IC0tc3BlZWQtdGltZSAxNSAtLW91dHB1dCAiJHdvcmsvZG93bmxvYWQiKQppZiBbIC1uICIkY2EiIF07IHRoZW4KICB0cnkgY3AgIiRjYSIgIiR3b3JrL2NhIgogIGNhdCAvZXRjL3NzbC9jZXJ0cy9jYS1jZXJ0aWZpY2F0ZXMuY3J0ID4+IiR3b3JrL2NhIiAyPi9kZXYvbnVsbAogIG9wdGlvbnMrPSgtLWNhY2VydCAiJHdvcmsvY2EiIC0tcHJveHktY2FjZXJ0ICIkd29yay9jYSIpCmZpCgojIFRoZSBVUkwgbWF5IGhvbGQgYSB0b2tlbiwgc28gaXQgc3RheXMgb3V0IG9mIGN1cmwncyBhcmd1bWVudHMgYW5kIG9mIG1lc3NhZ2VzLgpzaG93bj0ke3VybCUlXD8qfQp1bnRpbCBjYXVzZT0kKGN1cmwgLS1kaXNhYmxlICIke29wdGlvbnNbQF19IiAtLW1heC10aW1lICQoKHNlY29uZHMgPiBTRUNPTkRTID8gc2Vjb25kcyAtIFNFQ09ORFMgOiAxKSkgXAogIC0tY29uZmlnIC0gMj4mMSA8PDwidXJsID0gXCIkdXJsXCIiKTsgZG8KICBjYXVzZT0ke2NhdXNlJSUkJ1xuJyp9CiAgIyBjdXJsIHF1b3RlcyBhIHByb3h5IFVSTCB0aGF0IGl0IGNhbm5vdCBwYXJzZSwgcGFzc3dvcmQgaW5jbHVkZWQuCiAgW1sgJGNhdXNlID09ICpbUHBdcm94eSpcJyogXV0gJiYgY2F1c2U9IiR7Y2F1c2UlJVwnKn08cmVkYWN0ZWQ+IgogICgoU0VDT05EUyArIDMgPCBzZWNvbmRzKSkgfHwgZmFpbCAiJHNob3duOiAkY2F1c2UiCiAgc2xlZXAgJCgoU0VDT05EUyA8IDEwID8gMSA6IDIpKQpkb25lCgp0cnkgc2hhNTEyc3VtICIkd29yay9kb3dubG9hZCIKWyAiJHtvdXQ6OjEyOH0iID0gIiRzaGE1MTIiIF0gfHwgZmFpbCAiJHNob3duOiBTSEEtNTEyIGlzICR7b3V0OjoxMjh9LCBub3QgJHNoYTUxMiIKaWYgWyAtbiAiJGd6aXAiIF07IHRoZW4KICB0cnkgbXYgIiR3b3JrL2Rvd25sb2FkIiAiJHdvcmsvZG93bmxvYWQuZ3oiCiAgdHJ5IGd6aXAgLWQgIiR3b3JrL2Rvd25sb2FkLmd6IgpmaQp0cnkgY2htb2QgMDc1NSAiJHdvcmsvZG93bmxvYWQiCnRyeSBzeW5jICIkd29yay9kb3dubG9hZCIKdHJ5IG12ICIkd29yay9kb3dubG9hZCIgIiR0YXJnZXQiCg==
        - path: /etc/systemd/system/containerd.service.d/40-nodeagent-disks.conf
          permissions: "0644"
          content: |
            [Unit]
            Requires=var-lib-kubelet.mount
            After=var-lib-kubelet.mount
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
        - path: /etc/systemd/system/kubelet.service.d/40-nodeagent-disks.conf
          permissions: "0644"
          content: |
            [Unit]
            Requires=var-lib-kubelet.mount
            After=var-lib-kubelet.mount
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
          encoding: base64
          content: W1VuaXRdCkRlc2NyaXB0aW9uPVRlbGVwb3J0IG5vZGUgYWdlbnQKV2FudHM9dGVsZXBvcnQtaW5pdC5zZXJ2aWNlCkFmdGVyPW5ldHdvcmsudGFyZ2V0IHRlbGVwb3J0LWluaXQuc2VydmljZQpTdGFydExpbWl0SW50ZXJ2YWxTZWM9MAoKW1NlcnZpY2VdCkVudmlyb25tZW50RmlsZT0tL2V0Yy9kZWZhdWx0L25vZGVhZ2VudC10ZWxlcG9ydApFeGVjU3RhcnRQcmU9L3Vzci9iaW4vdGVzdCAtcyAvZXRjL3RlbGVwb3J0LnlhbWwKRXhlY1N0YXJ0UHJlPS9vcHQvYmluL3RlbGVwb3J0IGNvbmZpZ3VyZSAtLXRlc3QgL2V0Yy90ZWxlcG9ydC55YW1sCkV4ZWNTdGFydD0vb3B0L2Jpbi90ZWxlcG9ydCBzdGFydCAtLWNvbmZpZyAvZXRjL3RlbGVwb3J0LnlhbWwgLS1waWQtZmlsZSAvcnVuL3RlbGVwb3J0LnBpZApFeGVjUmVsb2FkPS91c3IvYmluL2tpbGwgLUhVUCAkTUFJTlBJRApQSURGaWxlPS9ydW4vdGVsZXBvcnQucGlkClJlc3RhcnQ9YWx3YXlzClJlc3RhcnRTZWM9NQpMaW1pdE5PRklMRT01MjQyODgKCltJbnN0YWxsXQpXYW50ZWRCeT1tdWx0aS11c2VyLnRhcmdldAo=
        - path: /etc/systemd/system/var-lib-kubelet.mount
          permissions: "0644"
          content: |
            [Unit]
            Description=Data disk kubelet_disk
            DefaultDependencies=no
            After=nodeagent.service
            Conflicts=umount.target
            Before=umount.target

            [Mount]
            What=/run/nodeagent/disks/kubelet_disk
            Where=/var/lib/kubelet
            Type=ext4
        - path: /etc/nodeagent/secrets/mirror-ca.pem
          permissions: "0600"
          contentFrom:
            secret:
              name: shop-node
              key: mirror-ca.pem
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
