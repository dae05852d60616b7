---
platforms:
  - name: h[1:2]
    groups: [targets]
