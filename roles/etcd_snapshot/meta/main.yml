---
galaxy_info:
  author: The keelson.kube maintainers
  description: Save a snapshot of etcd
  license: Apache-2.0
  min_ansible_version: "2.14"
