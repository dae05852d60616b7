---
# Run by "make test-kubespray". The inventory is kubespray's sample; these groups only choose each host's images.
platforms:
  - name: cp[1:3]
    groups: [kube_control_plane]
    kubernetes: "1.34"
  - name: w[1:2]
    kubernetes: "1.34"
scenario:
  test_sequence: [destroy, create, verify, destroy]
