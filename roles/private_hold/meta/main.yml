---
galaxy_info:
  author: The keelson.kube maintainers
  description: Keep two runs from changing one cluster at once. It is only for this collection's roles.
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
