version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, revive, unconvert]
  settings:
    depguard:
      # Each rule is for a folder, so a new package is covered as soon as it exists. docs/architecture.md has the reasons.
      # In the layers' rules, the longest matching prefix decides, and other modules are allowed.
      rules:
        model:
          files: ["**/internal/model/**", "!$test", &helpers "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: &ours [{pkg: github.com/nodeagent/nodeagent/, desc: "this folder is below that one; see docs/architecture.md"}]
          allow: [&model github.com/nodeagent/nodeagent/internal/model/]
        format:
          files: ["**/internal/format/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, &format github.com/nodeagent/nodeagent/internal/format/, &kubereserved github.com/nodeagent/nodeagent/pkg/kubereserved]
        features:
          files: ["**/internal/feature/**", "**/pkg/**", "**/systemd/*.go", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow:
            - *model
            - *format
            - *kubereserved
            - github.com/nodeagent/nodeagent/internal/feature$
            - github.com/nodeagent/nodeagent/pkg/node
            - &units github.com/nodeagent/nodeagent/systemd
        config:
          files: ["**/internal/config/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow:
            - *model
            - *format
            - &features github.com/nodeagent/nodeagent/internal/feature
            - &pkg github.com/nodeagent/nodeagent/pkg/
            - &config github.com/nodeagent/nodeagent/internal/config
        compile:
          files: ["**/internal/compile/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, *format, *features, *pkg, *units, *config, &compile github.com/nodeagent/nodeagent/internal/compile/]
        delivery:
          files: ["**/internal/delivery/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, *format, *features, *pkg, *units, *config, *compile, github.com/nodeagent/nodeagent/internal/delivery]
        helmimport:
          files: ["**/internal/helmimport/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, *format, *features, *pkg, *units, *config, *compile]
        host:
          files: ["**/internal/host/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, *format, github.com/nodeagent/nodeagent/internal/host/]
        engine:
          files: ["**/internal/engine/**", "!$test", *helpers]
          list-mode: lax
          deny: *ours
          allow: [*model, *format, github.com/nodeagent/nodeagent/internal/host/tree, github.com/nodeagent/nodeagent/internal/engine]
        agent:
          files: ["**/internal/agent/**", "!$test", *helpers]
          deny:
            - {pkg: github.com/nodeagent/nodeagent/internal/cli, desc: "flags and printing come last"}
            - {pkg: github.com/nodeagent/nodeagent/internal/delivery, desc: "a node has no use for it"}
            - {pkg: github.com/nodeagent/nodeagent/internal/helmimport, desc: "a node has no use for it"}
            - {pkg: github.com/nodeagent/nodeagent/internal/diagnose, desc: "it builds on the agent"}
        diagnose:
          files: ["**/internal/diagnose/**", "!$test", *helpers]
          deny:
            - {pkg: github.com/nodeagent/nodeagent/internal/engine, desc: "it looks without changing; use the agent's snapshot"}
            - {pkg: github.com/nodeagent/nodeagent/internal/cli$, desc: "flags and printing come last"}
        pure:
          files: ["**/internal/{model,format,feature,compile,delivery,helmimport}/**", "**/pkg/**", "**/systemd/*.go", "!$test", *helpers]
          deny:
            - {pkg: os, desc: "this folder does no I/O; a feature asks for a file with Needs"}
            - {pkg: golang.org/x/sys, desc: "this folder does no I/O"}
            - {pkg: net/http, desc: "this folder does not use the network"}
            - {pkg: math/rand, desc: "the same input must give the same bytes"}
            - {pkg: crypto/rand, desc: "the same input must give the same bytes"}
        heavy:
          files: ["**/cmd/nodeagent/**", "**/internal/**", "**/pkg/**", "!$test", *helpers]
          deny:
            - {pkg: k8s.io/client-go, desc: "megabytes in every node's download"}
            - {pkg: google.golang.org/grpc, desc: "megabytes in every node's download; host/cri makes the few calls that are needed"}
    forbidigo:
      forbid:
        - pattern: ^os\.(WriteFile|Create|Mkdir|MkdirAll|Remove|RemoveAll|Rename|Symlink|Chmod|Chown|Lchown)$
          msg: only the engine changes the machine
  exclusions:
    rules:
      - linters: [forbidigo]
        path: (_test\.go$|test/|internal/engine/|internal/host/(live|datadisk)/)

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
