---
galaxy_info:
  author: The keelson.kube maintainers
  description: Make the API servers, ConfigMaps and kubeconfigs of a kubeadm cluster follow the inventory
  license: Apache-2.0
  min_ansible_version: "2.14"
