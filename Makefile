# demo, build and test need only Go. The other targets need what .ci/install puts on a Debian 12 machine.

NODEAGENT_CACHE ?= $(HOME)/.cache/nodeagent
export NODEAGENT_CACHE
export PATH := $(NODEAGENT_CACHE)/tools/bin:$(PATH)
export CGO_ENABLED = 0

BUILDINFO := github.com/nodeagent/nodeagent/internal/model/buildinfo
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
COMMIT ?= $(shell git rev-parse HEAD 2>/dev/null)
TAGS := conformance,differential,e2e,fleet,release
FUZZTIME ?= 2m
SEED ?= 1
CASES ?= 0
FIRST ?= 0
ROUNDS ?= 5
JUDGE ?= .
DEMO := bin/node

.PHONY: demo build test check race conformance differential differential-short e2e e2e-short fleet lint kubelet-tables fuzz bench bench-boot dist test-release clean

# Injects the example manifests, and applies a config to a scratch directory, with made-up secrets, as for a Standard_D4s_v5.
demo: build
	bin/nodeagent inject -c examples/inject/fleet.yaml --secret-name shop-node examples/inject/cluster.yaml >bin/cluster.yaml
	@rm -rf $(DEMO) && mkdir -p $(DEMO)/etc/nodeagent/secrets
	@umask 077 && echo example-password >$(DEMO)/etc/nodeagent/secrets/mirror-password
	@umask 077 && echo example-token >$(DEMO)/etc/nodeagent/secrets/teleport-token
	bin/nodeagent apply -c examples/worker.yaml --root $(DEMO) --cpus 4 --memory 16372856Ki
	@echo "The manifests are in bin/cluster.yaml, and the node's files are in $(DEMO)."

build:
	@go build -ldflags '-s -w -X $(BUILDINFO).version=$(VERSION) -X $(BUILDINFO).commit=$(COMMIT)' -o bin/nodeagent ./cmd/nodeagent

test:
	go test ./...

# What to run before a pull request. Beside Go it needs golangci-lint, and the race detector's C compiler.
check: test lint race

# The race detector needs a C compiler.
race:
	CGO_ENABLED=1 go test -race ./...

conformance:
	test/tools/build-programs
	test/tools/containerd-tables --check
	go test -count=1 -timeout 20m -tags conformance ./test/conformance/... ./internal/host/sdbus/... ./internal/host/datadisk/...

# Compares validate with the real programs. CASES=0 is each judge's full count; FIRST and JUDGE run it in pieces.
differential:
	go test -count=1 -v -timeout 3h -tags differential ./test/differential -run '$(JUDGE)' -seed $(SEED) -cases $(CASES) -first $(FIRST)

# The slice that fits into CI's time, with the kubelets that .ci/install provides by default.
differential-short:
	go test -count=1 -v -short -timeout 20m -tags differential ./test/differential

e2e:
	go test -count=1 -v -timeout 2h -tags e2e ./test/e2e

# The guests that fit into CI's time.
e2e-short:
	go test -count=1 -v -timeout 30m -tags e2e -run '^Test(Ignition|ChartWorker|CloudInit|FilesPatchedAway|FirstReleasesRender)$$' ./test/e2e

fleet:
	go test -count=1 -v -timeout 30m -tags fleet ./test/fleet

# The part of make differential that needs the guest. A run in pieces leaves it out.
.PHONY: differential-guest
differential-guest:
	test/tools/audit-names --check
	go test -count=1 -v -timeout 30m -tags e2e -run '^TestKernelAgrees$$' ./test/e2e

ifeq ($(JUDGE) $(CASES) $(FIRST),. 0 0)
differential: differential-guest
endif

# The modules under test/ that hold code of ours are checked too.
lint:
	go vet -tags $(TAGS) ./...
	golangci-lint run --build-tags $(TAGS) ./...
	for module in test/tools/capi test/tools/teleport-api test/tools/kubelet-tables; do \
		(cd $$module && go vet ./... && golangci-lint run --config $(CURDIR)/.golangci.yml ./...) || exit; \
	done

# Not in CI: it builds Kubernetes' packages for every release. docs/testing.md says how to add a release.
kubelet-tables:
	go run -C test/tools/kubelet-tables . -o $(CURDIR)/internal/format/kubeletapi/tables_gen.go
	go test -count=1 -tags conformance -run Tables ./test/conformance/kubelet
	go test -count=1 -timeout 1h -tags differential -run TestTables ./test/differential

fuzz:
	test/fuzz $(FUZZTIME)

bench: build
	go run ./test/bench bin/nodeagent examples/worker.yaml

# Not in CI: each round has twelve boots, and needs an idle machine.
bench-boot:
	go test -v -timeout 0 -tags e2e -run '^$$' -bench Boot -benchtime 1x ./test/e2e -rounds $(ROUNDS)

# Without a tag on HEAD this makes a snapshot. Nothing is published.
# GoReleaser drops the commit and its date in a checkout that has no remote, so such a one is named as its own.
OWN_REMOTE := GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.url GIT_CONFIG_VALUE_0=.
dist:
	$(if $(shell git remote),,$(OWN_REMOTE)) goreleaser release --clean --skip=publish,announce $(if $(shell git tag --points-at HEAD),,--snapshot)

test-release: dist
	go test -count=1 -tags release ./test/release

clean:
	rm -rf bin dist
