package kubeadmleave

import "keelson/internal/engine/operation"

// Role is keelson.kube.kubeadm_leave.
var Role = operation.Role{
	Name:       "kubeadm_leave",
	Operations: append(actual.operations(), Job.Begin),
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Take live or dead hosts out of a kubeadm cluster",
		Description: []string{
			"Drains the named hosts, points the cluster away from them, and removes their stacked etcd members and " +
				"their Nodes.",
			"On a host that answers, it stops kubelet and the control plane, and sets their state aside. It deletes" +
				" no etcd data.",
			"Needs root and no gathered facts. It reaches the hosts that it needs, also outside the play and " +
				"C(--limit).",
		},
	}},
}
