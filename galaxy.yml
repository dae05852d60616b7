---
namespace: keelson
name: kube
version: 0.3.0
readme: README.md
authors:
  - The keelson.kube maintainers
description: etcd certificates, kubeadm joins, cluster endpoints and YAML edits, as fast Go modules that destroy nothing
license:
  - Apache-2.0
tags: [infrastructure, linux, security, kubernetes, etcd, kubeadm, yaml]
# This list serves an install from git, which needs the Go sources. "make dist" packs less.
build_ignore:
  - .*
  - bin
  - dist
  - bench
  - molecule
  - tests
  - tools
  - Makefile
  - pyproject.toml
  - "*_test.go"
  - "*/testdata"
  - "*__pycache__"
