package kubeadmjoin

import "keelson/internal/engine/operation"

// Role is keelson.kube.kubeadm_join.
var Role = operation.Role{
	Name:       "kubeadm_join",
	Operations: Operations,
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Join control-plane hosts and workers to a kubeadm cluster",
		Description: []string{
			"Joins the hosts that have not joined, and finishes joins that stopped half-way, through any live " +
				"control-plane host.",
			"Needs root and no gathered facts, and works under C(--limit). It does not run C(kubeadm init).",
		},
	}},
}
