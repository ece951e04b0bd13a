version: 2
project_name: nodeagent

before:
  hooks:
    - sh -c 'mkdir -p bin && go run ./cmd/nodeagent schema >bin/nodeconfig.schema.json'

builds:
  - id: linux
    goos: [linux]
    hooks:
      post: packaging/node-artifacts {{ .Path }} {{ .Arch }} dist
    <<: &build
      main: ./cmd/nodeagent
      goarch: [amd64, arm64]
      env: [CGO_ENABLED=0]
      # The commit is the only input that varies: no path, date or state of the work tree goes in.
      flags: [-trimpath, -buildvcs=false]
      ldflags:
        - -s -w -buildid=
        - -X github.com/nodeagent/nodeagent/internal/model/buildinfo.version={{ .Version }}
        - -X github.com/nodeagent/nodeagent/internal/model/buildinfo.commit={{ .FullCommit }}
      mod_timestamp: "{{ .CommitTimestamp }}"
  - id: darwin
    goos: [darwin]
    <<: *build

archives:
  - name_template: "nodeagent-{{ .Os }}-{{ .Arch }}"
    formats: [tar.gz]
    builds_info: &owner
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
      mode: 0755
    files:
      - src: examples
        info: &plain
          <<: *owner
          mode: 0644
      - src: packaging/kustomize
        info: *plain
      - src: packaging/helm/plugin.yaml
        info: *plain
      - src: packaging/helm/post-renderer
        info: *owner
      - src: bin/nodeconfig.schema.json
        strip_parent: true
        info: *plain

checksum:
  name_template: SHA512SUMS
  algorithm: sha512
  extra_files: &extra
    - glob: dist/nodeagent-linux-?????.gz
    - glob: dist/nodeagent-linux-*.raw
    - glob: dist/nodeconfig.schema.json

release:
  extra_files: *extra

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"

changelog:
  disable: true
