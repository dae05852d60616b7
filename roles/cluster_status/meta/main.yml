---
galaxy_info:
  author: The keelson.kube maintainers
  description: Compare a cluster with its inventory, and change nothing
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
