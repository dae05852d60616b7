---
galaxy_info:
  author: The keelson.kube maintainers
  description: Join control-plane hosts and workers to a kubeadm cluster
  license: Apache-2.0
  min_ansible_version: "2.14"
