---
galaxy_info:
  author: The keelson.kube maintainers
  description: Renew the certificates and kubeconfigs of a kubeadm control plane
  license: Apache-2.0
  min_ansible_version: "2.14"
