---
# Comments, quoting and layout all survive an edit.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: ['10.233.0.3']  # CoreDNS

maxPods: 110  # kubelet's default
evictionHard:
  memory.available: "100Mi"

# Logging
logging:
  verbosity: 2
