TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/dev/bin:$(TOOLS)/golangci/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(TOOLS)/collections
# A shared cache hands back findings under the paths of another checkout, where no exclusion matches.
export GOLANGCI_LINT_CACHE := $(TOOLS)/golangci-cache

ALL_SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))

.PHONY: build docs dist binaries-branch demo lint test-quick test test-cluster test-matrix bench
.NOTPARALLEL:

build: ## bin/keelson, the binaries that the plugins send, and a collections path that holds this checkout
	@command -v go >/dev/null || { echo "Building needs Go 1.26 on the PATH." >&2; exit 1; }
	@echo "Building for amd64 and arm64. The first time takes a minute or two."
	python3 plugins/plugin_utils/binaries.py
	@mkdir -p bin .tools/collections/ansible_collections/keelson
	@ln -sfn ../../../.. .tools/collections/ansible_collections/keelson/kube
	cp -f plugins/plugin_utils/bin/keelson-linux-$$(go env GOARCH) bin/keelson

docs: ## what is generated from the Go declarations
	go test ./modules -run TestGenerated -update

dist: build ## dist/keelson-kube-VERSION.tar.gz
	tools/install ansible
	.tools/ansible/bin/python tools/dist.py

binaries-branch: build ## the branch "binaries": HEAD with the binaries, to install from git without Go
	tools/binaries-branch

demo: build ## the real playbooks on local hosts; needs no root
	tools/install ansible
	@PATH="$(TOOLS)/ansible/bin:$$PATH" examples/local/demo

lint: build
	tools/install dev golangci
	golangci-lint run ./...
	ruff check .
	ruff format --check .
	mypy plugins tools bench molecule
	ansible-lint </dev/null

test-quick: ## the Go tests
	go test ./...

test: lint test-quick ## the linters, the Go tests and the Molecule scenarios
	tools/scenarios $(filter-out matrix_%,$(ALL_SCENARIOS))

test-cluster: build ## only the scenario that builds a real cluster
	tools/scenarios cluster

test-matrix: build ## the long matrix of broken joins
	tools/scenarios $(filter matrix_%,$(ALL_SCENARIOS))

bench: build ## ONLY="words" picks measurements by name; KUBESPRAY=path adds that peer
	tools/install system dev peers $(if $(KUBESPRAY),kubespray)
	PYTHONPATH=molecule python -u -m bench $(if $(KUBESPRAY),--kubespray "$(KUBESPRAY)") $(ONLY)
