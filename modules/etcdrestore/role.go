package etcdrestore

import "keelson/internal/engine/operation"

// Role is keelson.kube.etcd_restore.
var Role = operation.Role{
	Name:       "etcd_restore",
	Operations: Operations,
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Bring etcd back from a snapshot",
		Description: []string{
			"Restores every member, external or stacked, whether or not there is a quorum. The control plane is " +
				"stopped meanwhile.",
			"Every change that was made after the snapshot is lost. The old data is renamed, and not deleted.",
		},
	}},
	ForTasks: struct {
		UpdateEndpoints bool `arg:"etcd_restore_update_endpoints" default:"true" doc:"Whether to run keelson.kube.kubeadm_endpoints afterwards, since the snapshot may list members that are gone."`
	}{},
}
