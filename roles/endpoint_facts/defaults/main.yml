---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
endpoint_facts_rules: auto
