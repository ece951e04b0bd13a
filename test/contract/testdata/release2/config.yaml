apiVersion: nodeagent/v1
kind: NodeConfig
profile: upstream
cluster: {name: shop}
node:
  pool: search
  labels: {pool: search}
kubelet:
  config:
    memorySwap: {swapBehavior: LimitedSwap}
containerd:
  cdi: true
  rlimits:
    nofile: {soft: 4096, hard: 524288}
  runtimes:
    wasm: {type: io.containerd.wasmtime.v1}
  config:
    debug: {level: warn}
  registries:
    docker.io:
      mirrors:
        - endpoint: https://mirror.example.com
          dialTimeout: 2s
          headers: {X-Team: search}
          credentials:
            username: shop
            password: {file: /etc/nodeagent/secrets/mirror-password}
memory:
  hugePages: {2Mi: 256Mi}
  transparentHugePages: never
  swap: {size: 1Gi}
disks:
  local: {use: [containerd, logs]}
trust:
  certificates:
    shop: |
      -----BEGIN CERTIFICATE-----
      MIIBezCCASGgAwIBAgIUStjAH1awhMpEgDCJ2Tnj3asbpvkwCgYIKoZIzj0EAwIw
      EjEQMA4GA1UEAwwHc2hvcC1jYTAgFw0yNjEyMzEwMTU1NTRaGA8yMTI2MTIwNzAx
      NTU1NFowEjEQMA4GA1UEAwwHc2hvcC1jYTBZMBMGByqGSM49AgEGCCqGSM49AwEH
      A0IABFDHd0YNqHZJ1xMrhqY/2JIOMuRODcaiFUm/WzAszd2yVI+RV6YsA2BlgU1D
      Dw7BO/Nxt1TmXfB49HqAtRD3k2mjUzBRMB0GA1UdDgQWBBQBNQVGPPDwy0wQInat
      oA7O0hvlXjAfBgNVHSMEGDAWgBQBNQVGPPDwy0wQInatoA7O0hvlXjAPBgNVHRMB
      Af8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIDwt0cm59eAZ+Hi6YvKD6HGVyiBg
      6L2mqVVxPIELEFi3AiEAjq02ZJlpKcqstPv8GgHIIFA6qqyLpKvjUsnOKb0tv+4=
      -----END CERTIFICATE-----
time:
  servers: [time.example.com]
hardening:
  denyModules: [rds]
  ssh: false
files:
  /etc/indexer.conf:
    content: "shards = 4\n"
    restart: [indexer.service]
  /etc/indexer.token:
    secret: {file: /etc/nodeagent/secrets/indexer-token}
units:
  indexer.service:
    enabled: true
    content: |
      [Service]
      ExecStart=/opt/bin/indexer

      [Install]
      WantedBy=multi-user.target
report:
  node: true
