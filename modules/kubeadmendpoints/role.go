package kubeadmendpoints

import "keelson/internal/engine/operation"

// Role is keelson.kube.kubeadm_endpoints.
var Role = operation.Role{
	Name:       "kubeadm_endpoints",
	Operations: append(Real.Actions(), Job.Begin),
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Make a kubeadm cluster's endpoints follow the inventory",
		Description: []string{
			"Gives each API server, and the ConfigMap kubeadm-config, the etcd members that the inventory has.",
			"Points the ConfigMaps and the kubeconfigs away from a control-plane host that has left.",
			"Needs root and no gathered facts. It reaches every host of the cluster, also outside the play and " +
				"C(--limit).",
		},
	}},
}
