version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, revive, unconvert]
  settings:
    depguard:
      rules:
        pure:
          files:
            - "**/pkg/**"
            - "**/systemd/*.go"
            - "**/internal/{apihosts,auditrule,azure,charset,delivery,desired,diag,disks,envfile,feature,helmimport,identity}/**"
            - "**/internal/{kubeletapi,kubeletconf,kubeletflags,kubeletplan,netname,pipeline,proxy,quantity,redact,registry,reserve}/**"
            - "**/internal/{schema,spec,sysctlconf,teleportlabel,unitfile,verifytimer,yamldoc}/**"
            - "**/internal/model/facts/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: "features do no I/O; ask for a file with Needs"}
            - {pkg: syscall, desc: "features do no I/O"}
            - {pkg: golang.org/x/sys, desc: "features do no I/O"}
            - {pkg: net/http, desc: "features do not use the network"}
            - {pkg: math/rand, desc: "the same input must give the same bytes"}
            - {pkg: crypto/rand, desc: "the same input must give the same bytes"}
            - {pkg: github.com/nodeagent/nodeagent/internal/engine, desc: "features describe a state and never make it"}
            - {pkg: github.com/nodeagent/nodeagent/internal/model/facts/, desc: "facts are handed in, not gathered"}
            - {pkg: github.com/nodeagent/nodeagent/internal/host/command, desc: "features run no program"}
    forbidigo:
      forbid:
        - pattern: ^os\.(WriteFile|Create|Mkdir|MkdirAll|Remove|RemoveAll|Rename|Symlink|Chmod|Chown|Lchown)$
          msg: only the engine changes the machine
  exclusions:
    rules:
      - linters: [forbidigo]
        path: (_test\.go$|test/|internal/engine/)

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
