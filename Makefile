export CGO_ENABLED = 0

IMAGE ?= lab.local/exclave:dev
ARCH ?= $(shell go env GOHOSTARCH)
PKG ?= ./...
BENCH ?= .
FAULTS ?= 500

LINT_VERSION := 2.12.2
LINT_PREFIX := $(or $(EXCLAVE_LAB_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/exclave-lab)/lint
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),$(LINT_PREFIX)/bin/golangci-lint)
# Its cache holds findings by absolute path. Shared between checkouts, it reports one's findings
# in another, without the nolint comments that answer them.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.cache/golangci-lint

# Labs take turns, and a package's wait for its turn counts towards its timeout.
# Go cannot see that a test depends on the built command, so no result is cached.
TEST_FLAGS := -count=1 -timeout=75m

.PHONY: help build test lint race chaos soak bench demo lab image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/exclave
	go build -o bin/exclave ./cmd/exclave

test: ## Vet and test everything, or PKG=./pkg/render; whole clusters are tested only as root
	go vet $(PKG)
	go test $(TEST_FLAGS) $(PKG)

lint: $(GOLANGCI_LINT) ## Run golangci-lint on everything, or on PKG
	$(GOLANGCI_LINT) run $(PKG)

race: ## Test ./pkg with the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race $(TEST_FLAGS) ./pkg/...

CHAOS = mkdir -p bin && go test $(TEST_FLAGS) -v -artifacts -outputdir=$(CURDIR)/bin ./test/chaos -run='^TestChaos$$' -seed=$(or $(SEED),0)

chaos: ## Check what must always hold under FAULTS=500 random faults; SEED=N repeats a run
	$(CHAOS) -faults=$(FAULTS)

soak: ## The same for 30 minutes, checking that memory, goroutines and connections stay flat
	$(CHAOS) -soak=30m

bench: ## Measure speed and memory beside peers; BENCH=REGEXP picks some
	go test $(TEST_FLAGS) -p=1 -run='^$$' -bench='$(BENCH)' -benchtime=1x ./test/bench/...

demo: ## Show Exclave at work on real control planes; STAY=1 keeps them up to look round
	@echo 'Building the demo. The first build takes a few minutes.' >&2
	@go build -o bin/demo ./test/demo
	@exec bin/demo $(if $(STAY),-stay)

lab: ## As root: leave three whole clusters up, with Exclave running in them
	@bash test/lab/playground.sh

image: ## Build IMAGE for ARCH into dist/image.tar; PUSH=1 also pushes it
	GOOS=linux GOARCH=$(ARCH) go build -ldflags='-s -w' -o dist/exclave ./cmd/exclave
	go run ./internal/cmd/image -name='$(IMAGE)' -arch=$(ARCH) $(if $(PUSH),-push)

$(LINT_PREFIX)/bin/golangci-lint:
	@command -v micromamba >/dev/null || { echo 'Put golangci-lint $(LINT_VERSION), or micromamba, on PATH.' >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(LINT_PREFIX) --channel conda-forge golangci-lint=$(LINT_VERSION)
