package etcdrestore

import "keelson/internal/engine/operation"

// Role is keelson.kube.etcd_restore.
var Role = operation.Role{
	Name:       "etcd_restore",
	Operations: []*operation.Operation{Job.Begin, inspect.Operation, perform.Operation, restartKubelet.Operation},
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Bring etcd back from a snapshot",
		Description: []string{
			"Restores every member, external or stacked, whether or not there is a quorum. The control plane is " +
				"stopped meanwhile.",
			"Every change that was made after the snapshot is lost. The old data is renamed, and not deleted.",
		},
	}},
}
