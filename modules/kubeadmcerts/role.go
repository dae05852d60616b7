package kubeadmcerts

import "keelson/internal/engine/operation"

// Role is keelson.kube.kubeadm_certs.
var Role = operation.Role{
	Name:       "kubeadm_certs",
	Operations: append(actual.operations(), Job.Begin),
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Renew the control plane's certificates and kubeconfigs that are due",
		Description: []string{
			"Renews through kubeadm, one host at a time. It keeps the old files, restarts the pods that read them, " +
				"and checks what they serve.",
			"Makes an API server's certificate again when it lacks a name of the inventory's. It never touches a " +
				"CA.",
		},
	}},
}
