---
galaxy_info:
  author: The keelson.kube maintainers
  description: Carry the rounds of a job. It is only for this collection's roles.
  license: Apache-2.0
  min_ansible_version: "2.14"
