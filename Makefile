export CGO_ENABLED = 0

IMAGE ?= lab.local/exclave:dev
ARCH ?= $(shell go env GOHOSTARCH)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
OLDEST_KUBERNETES := 1.30.3
PKG ?= ./...
BENCH ?= .
FAULTS ?= 500
FUZZTIME ?= 1m

LINT_VERSION := 2.12.2
LINT_PREFIX := $(or $(EXCLAVE_LAB_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/exclave-lab)/lint
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),$(LINT_PREFIX)/bin/golangci-lint)
# Its cache holds findings by absolute path. Shared between checkouts, it reports one's findings
# in another, without the nolint comments that answer them.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.cache/golangci-lint

# Labs take turns, and a package's wait for its turn counts towards its timeout.
# Go cannot see that a test depends on the built command, so no result is cached.
TEST_FLAGS := -count=1 -timeout=75m

# A test's folder says which target runs it. The exceptions are the tests named here,
# which need a lab and share one of the MIXED packages with unit tests.
INTEGRATION := test/integration/% test/bench/% test/demo test/release
E2E := test/e2e/%
MIXED := pkg/agent/webhook test/chaos test/lab
INTEGRATION_TESTS := TestAdmission|TestChaos|TestControlPlanes|TestKilledTestLeavesNothing
E2E_TESTS := TestWholeClusters

MODULE := github.com/exclave-dev/exclave
PACKAGES = $(patsubst $(MODULE)/%,./%,$(or $(shell go list -find $(PKG)),$(error PKG=$(PKG) matches no package)))
among = $(filter $(addprefix ./,$(1)),$(PACKAGES))
except = $(filter-out $(addprefix ./,$(1)),$(PACKAGES))
# Given no package, go test would test the current folder. `make test` vets by itself.
go_test = $(if $(2),go test -vet=off $(1) $(2),true)

RELEASE_BUILD = go build -trimpath -ldflags='-s -w -X github.com/exclave-dev/exclave/pkg/cli.version=$(VERSION)'

.PHONY: help build test test-quick test-vet test-labs test-unit test-integration test-e2e lint race fuzz chaos chaos-clusters stretch soak bench demo lab image dist test-dist test-oldest

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/exclave
	go build -o bin/exclave ./cmd/exclave

# Labs take turns and often wait, so the unit tests and vet run beside them, one package at a time.
# Vet has no deadline, and takes only the time that is spare.
test: ## Vet, and run the next three; PKG=./pkg/render narrows each
	@$(MAKE) --no-print-directory --keep-going --jobs=2 test-quick test-labs

test-quick:
	@MAKEFLAGS= $(MAKE) --no-print-directory --keep-going test-unit test-vet UNIT_FLAGS=-p=1

test-vet:
	GOGC=400 nice -n 19 go vet -p=1 $(PKG)

test-labs:
	@MAKEFLAGS= $(MAKE) --no-print-directory --keep-going test-e2e test-integration

test-unit: ## Run the tests that need no cluster; Go's cache skips what has not changed
	EXCLAVE_LAB_FORBIDDEN=1 $(call go_test,$(UNIT_FLAGS) -timeout=20m -skip='^($(INTEGRATION_TESTS)|$(E2E_TESTS))$$',$(call except,$(INTEGRATION) $(E2E)))

test-integration: ## Test against real API servers
	$(call go_test,$(TEST_FLAGS) -run='^($(INTEGRATION_TESTS))$$',$(call among,$(MIXED))); status=$$?; \
		$(call go_test,$(TEST_FLAGS),$(call among,$(INTEGRATION))) && exit $$status

test-e2e: ## Test whole clusters, which needs root
	$(call go_test,$(TEST_FLAGS) -run='^($(E2E_TESTS))$$',$(call among,test/lab)); status=$$?; \
		$(call go_test,$(TEST_FLAGS),$(call among,$(E2E))) && exit $$status

lint: $(GOLANGCI_LINT) ## Run golangci-lint on everything, or on PKG
	$(GOLANGCI_LINT) run $(PKG)

# A race in a process that a test started fails no test by itself, so each leaves a report.
race: PKG = ./pkg/... ./test/integration/... ./test/chaos
race: ## Run the unit, integration and short chaos tests with the race detector, which needs a C compiler
	rm -rf bin/races && mkdir -p bin/races
	CGO_ENABLED=1 GORACE='atexit_sleep_ms=0 log_path=$(CURDIR)/bin/races/report' go test -race $(TEST_FLAGS) $(PKG); \
		status=$$?; ! grep -r '' bin/races && exit $$status

fuzz: ## Run each fuzz target of PKG for FUZZTIME=1m
	for package in $(PACKAGES); do for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$package/*.go); do \
		go test -run='^$$' -fuzz="^$$target\$$" -fuzztime=$(FUZZTIME) $$package || exit; done; done

CHAOS = mkdir -p bin && go test $(TEST_FLAGS) -v -artifacts -outputdir=$(CURDIR)/bin $(1) -run='^TestChaos$$' -seed=$(or $(SEED),0)

chaos: ## Check what must always hold under FAULTS=500 random faults; SEED=N repeats a run
	$(call CHAOS,./test/chaos) -faults=$(FAULTS)

chaos-clusters: ## As root: FAULTS=500 on whole clusters, with upgrades and a restored etcd; SEED=N repeats a run
	$(call CHAOS,./test/e2e/chaos) -faults=$(FAULTS)

stretch: ## As root: lose each of the stretch example's datacentres in turn; make test loses one
	go test $(TEST_FLAGS) -v ./test/e2e/examples -run='^TestStretch$$' -losses=3

soak: ## Run chaos for 30 minutes, checking that memory, goroutines and connections stay flat
	$(call CHAOS,./test/chaos) -soak=30m

bench: ## Measure speed and memory beside peers; BENCH=REGEXP picks some
	go test $(TEST_FLAGS) -p=1 -run='^$$' -bench='$(BENCH)' -benchtime=1x ./test/bench/reconcile ./test/bench/agent ./test/bench/...

demo: ## Show Exclave at work on real control planes; STAY=1 keeps them up to look round
	@echo 'Building the demo. The first build takes a few minutes.' >&2
	@go build -o bin/demo ./test/demo
	@exec bin/demo $(if $(STAY),-stay)

lab: ## As root: leave three whole clusters up, with Exclave running in them
	@bash test/lab/playground.sh

image: ## Build IMAGE for ARCH into dist/image.tar; PUSH=1 also pushes it
	GOOS=linux GOARCH=$(ARCH) $(RELEASE_BUILD) -o dist/exclave ./cmd/exclave
	go run ./cmd/release image -name='$(IMAGE)' -arch=$(ARCH) $(if $(PUSH),-push)

dist: ## Build VERSION's archives, images and checksums into dist/VERSION; PUSH=1 also pushes IMAGE
	rm -rf bin/dist 'dist/$(VERSION)'
	for p in $(PLATFORMS); do GOOS=$${p%/*} GOARCH=$${p#*/} $(RELEASE_BUILD) -o bin/dist/$$p/ ./cmd/exclave || exit; done
	go run ./cmd/release dist -version='$(VERSION)' -image='$(IMAGE)' $(if $(PUSH),-push) $(PLATFORMS)

test-dist: ## Install what make dist built, and by go install, and apply a fleet with each
	go test $(TEST_FLAGS) ./test/release -dist='$(CURDIR)/dist/$(VERSION)'

test-oldest: ## Test what depends on the version of Kubernetes against the oldest that is supported
	EXCLAVE_LAB_KUBERNETES=$(OLDEST_KUBERNETES) go test $(TEST_FLAGS) ./pkg/agent/webhook ./test/integration/render \
		./test/integration/agent ./test/integration/stream -run='TestAdmission|TestLinkIdentity|TestExternalAgent'
	EXCLAVE_LAB_KUBERNETES=$(OLDEST_KUBERNETES) go test $(TEST_FLAGS) ./test/integration/reconcile \
		-run='TestScenarios/^(diff-and-apply|drift|taints|credentials)$$'

$(LINT_PREFIX)/bin/golangci-lint:
	@command -v micromamba >/dev/null || { echo 'Put golangci-lint $(LINT_VERSION), or micromamba, on PATH.' >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(LINT_PREFIX) --channel conda-forge golangci-lint=$(LINT_VERSION)
