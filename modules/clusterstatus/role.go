package clusterstatus

import "keelson/internal/engine/operation"

// Role is keelson.kube.cluster_status.
var Role = operation.Role{
	Name:       "cluster_status",
	Operations: []*operation.Operation{Job.Begin, WarningJob.Begin, inspect.Operation},
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Compare the cluster with the inventory, and fail when they differ",
		Description: []string{
			"Looks at etcd, the Nodes, the kubelets, the endpoints and every certificate, and changes nothing.",
			"Prints each finding with the command that mends it, and publishes the findings as the statistic " +
				"C(cluster_status).",
		},
	}, {
		Name:    "warn",
		Summary: "Compare the cluster with the inventory, and warn when they differ",
		Description: []string{
			"Does what the main entry point does, but gives each finding as a warning, and does not fail for it.",
		},
	}},
}
