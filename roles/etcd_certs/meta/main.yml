---
galaxy_info:
  author: The keelson.kube maintainers
  description: Issue, distribute and rotate the certificates of an etcd cluster
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
