---
galaxy_info:
  author: The keelson.kube maintainers
  description: Restore etcd from a snapshot
  license: Apache-2.0
  min_ansible_version: "2.14"
