---
galaxy_info:
  author: The keelson.kube maintainers
  description: Make etcd's members match the inventory
  license: Apache-2.0
  min_ansible_version: "2.14"
