package nodebootstrap

import "keelson/internal/engine/operation"

// Role is keelson.kube.node_bootstrap.
var Role = operation.Role{
	Name:       "node_bootstrap",
	Operations: []*operation.Operation{migrate},
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Move an OpenShift 3 node to bootstrapped credentials",
		Description: []string{
			"Carries the node's configuration and credentials over to their bootstrap names, and removes the old " +
				"ones.",
			"It checks before it removes anything. On a node that is migrated already, it only sets the group name.",
		},
	}},
	ForTasks: struct {
		ServiceType string `arg:"node_bootstrap_service_type" role:"{{ openshift_service_type | default('origin') }}" doc:"The TYPE in the name of the node service's environment file. The default is C(openshift_service_type), or else C(origin)."`
	}{},
}
