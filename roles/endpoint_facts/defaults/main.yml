---
endpoint_facts_rules: auto
