---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: tenant}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: tenant}
    stringData: {password: $password}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: budgeted, namespace: tenant}
    spec:
      maxUnavailable: 1
      unhealthyPodEvictionPolicy: AlwaysAllow
      selector: {matchLabels: {app: budgeted}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: budgeted, namespace: tenant}
    spec:
      replicas: 2
      selector: {matchLabels: {app: budgeted}}
      template:
        metadata: {labels: {app: budgeted}}
        spec:
          # The budget would otherwise keep a cluster's only worker from being drained.
          tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
          containers: [{name: idle, image: "$image"}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: tolerant, namespace: tenant}
    spec:
      replicas: 2
      selector: {matchLabels: {app: tolerant}}
      template:
        metadata: {labels: {app: tolerant}}
        spec:
          tolerations: [{operator: Exists}]
          containers: [{name: idle, image: "$image"}]
