package etcdmembers

import "keelson/internal/engine/operation"

// Role is keelson.kube.etcd_members.
var Role = operation.Role{
	Name:       "etcd_members",
	Operations: []*operation.Operation{Job.Begin, inspect.Operation, perform.Operation},
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Make an external etcd's members match the inventory",
		Description: []string{
			"Adds the hosts of the etcd group that are no members, replaces members that have lost their data, and " +
				"follows changed addresses.",
			"Removes a member only when C(etcd_members_remove) lists it. With stacked etcd it only reports.",
		},
	}},
}
