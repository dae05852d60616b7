---
argument_specs:
  main:
    short_description: Set a cluster's API server and etcd endpoints as variables
    description:
      - Sets every fact of the module M(keelson.kube.endpoint_facts) as a plain variable.
      - Needs no gathered facts, and works under C(--limit). A host whose address is not known is asked for it.
    options:
      endpoint_facts_rules:
        description: Which rules apply. C(auto) means legacy for an inventory that has C(kube-master) and no C(kube_control_plane).
        type: str
        default: auto
        choices: [auto, current, legacy]
