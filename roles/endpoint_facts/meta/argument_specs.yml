---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  explain:
    description:
      - Sets every fact of the module M(keelson.kube.endpoint_facts) as a plain variable.
      - The role's usual entry point, C(main), does the same and prints nothing.
      - Needs no gathered facts, and works under C(--limit). A host whose address is not known is asked for it.
    options:
      endpoint_facts_rules:
        choices:
          - auto
          - current
          - legacy
        default: auto
        description: Which of kubespray's rules give the endpoints, those of today or those of 2016. C(auto) means C(legacy) for an inventory that has C(kube-master) and no C(kube_control_plane).
        type: str
    short_description: Set a cluster's API server and etcd endpoints as variables, and print where each came from
