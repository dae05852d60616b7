---
galaxy_info:
  author: The keelson.kube maintainers
  description: Set a cluster's API server and etcd endpoints as variables
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
