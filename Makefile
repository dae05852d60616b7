VERSION := $(shell sed -n 's/^version: //p' galaxy.yml)
TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/dev/bin:$(TOOLS)/golangci/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(TOOLS)/collections

.PHONY: build docs
build:
	python3 plugins/plugin_utils/binaries.py
	mkdir -p bin .tools/collections/ansible_collections/keelson
	cp -f plugins/plugin_utils/bin/keelson-linux-$$(go env GOARCH) bin/keelson
	ln -sfn ../../../.. .tools/collections/ansible_collections/keelson/kube

docs:
	go test ./modules -run TestGenerated -update
