---
platforms:
  - name: cp[1:3]
    groups: [etcd, kube_control_plane]
  - name: w[1:2]
    groups: [kube_node]
