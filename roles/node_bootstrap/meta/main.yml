---
galaxy_info:
  author: The keelson.kube maintainers
  description: Move an OpenShift 3 node to bootstrapped credentials
  license: Apache-2.0
  min_ansible_version: "2.14"
