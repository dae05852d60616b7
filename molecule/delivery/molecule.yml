---
platforms:
  - name: h1
    groups: [first]
  - name: h2
