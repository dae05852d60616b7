---
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: None
    nonResourceURLs: [/healthz*, /version]
  - level: Metadata
    verbs: [get]
    resources: [{group: "", resources: [secrets]}]
