TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/dev/bin:$(TOOLS)/golangci/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(TOOLS)/collections
# A shared cache hands back findings under the paths of another checkout, where no exclusion matches.
export GOLANGCI_LINT_CACHE := $(TOOLS)/golangci-cache
# What the user gives reaches a recipe through the environment, so that neither make nor the shell expands it.
unexport REPOSITORY KUBESPRAY ANSIBLE_SOURCE
dist: export KEELSON_REPOSITORY := $(value REPOSITORY)
test-kubespray: export KEELSON_KUBESPRAY := $(value KUBESPRAY)
test-kubespray test-ansible: export KEELSON_ANSIBLE_SOURCE := $(value ANSIBLE_SOURCE)
# CI empties this, and then fails where it would have to skip.
MAY_SKIP := --may-skip

ALL_SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))

.PHONY: build docs dist binaries-branch demo lint coverage bench
.PHONY: test-quick test-unit test test-cluster test-matrix test-ansible test-kubespray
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

dist: build ## dist/keelson-kube-VERSION.tar.gz; Galaxy takes it only with REPOSITORY=URL
	tools/install ansible
	.tools/ansible/bin/python tools/dist.py --repository="$$KEELSON_REPOSITORY"

binaries-branch: build ## the branch "binaries": HEAD with the binaries, to install from git without Go
	tools/binaries-branch

demo: build ## the real playbooks on local hosts; needs no root
	tools/install ansible
	@PATH="$(TOOLS)/ansible/bin:$$PATH" examples/local/demo

lint: build
	tools/install dev golangci
	go mod tidy -diff
	golangci-lint run ./...
	ruff check .
	ruff format --check .
	mypy plugins tools bench molecule examples/kubespray
	ansible-lint </dev/null

test-quick: ## the Go tests
	go test ./...

test-unit: build ## the Python tests that need no lab
	tools/install dev
	pytest tests/unit

coverage: ## the Go tests, and the share of statements that they run
	python3 tools/coverage.py

test: lint coverage test-unit ## the linters, the Go and Python tests, and the scenarios that this machine can run
	tools/scenarios $(MAY_SKIP) $(filter-out matrix_% kubespray,$(ALL_SCENARIOS))

test-cluster: build ## only the scenario that builds a real cluster
	tools/scenarios cluster

test-matrix: build ## the long cases: broken joins, and a rotation under real API servers
	tools/scenarios $(filter matrix_%,$(ALL_SCENARIOS))

test-ansible: build ## ANSIBLE_SOURCE=path: the tests that run on each ansible-core, on that source tree
	tools/test-with-tree ansible

test-kubespray: build ## KUBESPRAY=path [ANSIBLE_SOURCE=path]: kubespray's own plays, with our roles swapped in
	tools/test-with-tree kubespray

bench: build ## ONLY="words" picks measurements by name; KUBESPRAY=path adds that peer
	tools/install system dev peers yq $(if $(KUBESPRAY),kubespray)
	PYTHONPATH=molecule python -u -m bench $(if $(KUBESPRAY),--kubespray "$(KUBESPRAY)") $(ONLY)
