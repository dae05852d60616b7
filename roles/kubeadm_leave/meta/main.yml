---
galaxy_info:
  author: The keelson.kube maintainers
  description: Take live or dead hosts out of a kubeadm cluster
  license: Apache-2.0
  min_ansible_version: "2.14"
