package endpointfacts

import "keelson/internal/engine/operation"

// Role is keelson.kube.endpoint_facts.
var Role = operation.Role{
	Name:       "endpoint_facts",
	Operations: Operations,
	// With an entry for main, Ansible would fork once more for each host. The binary checks the variable.
	EntryPoints: []operation.EntryPoint{{
		Name:    "explain",
		Summary: "Set a cluster's API server and etcd endpoints as variables, and print where each came from",
		Description: []string{
			"Sets every fact of the module M(keelson.kube.endpoint_facts) as a plain variable.",
			"The role's usual entry point, C(main), does the same and prints nothing.",
			"Needs no gathered facts, and works under C(--limit). A host whose address is not known is asked for " +
				"it.",
		},
	}},
}
