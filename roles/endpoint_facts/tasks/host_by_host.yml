---
- name: Apply the rules, and ask a host with no address for it
  keelson.kube.private_operation:
    name: endpoint_facts.publish
  register: __endpoint_facts_own
