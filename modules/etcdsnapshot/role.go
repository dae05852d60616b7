package etcdsnapshot

import "keelson/internal/engine/operation"

// Role is keelson.kube.etcd_snapshot.
var Role = operation.Role{
	Name:       "etcd_snapshot",
	Operations: []*operation.Operation{Job.Begin, inspect.Operation, take.Operation, prune.Operation},
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Save a verified snapshot of etcd",
		Description: []string{
			"Streams a snapshot into a file on the first healthy member that can take it. etcd may be external or " +
				"stacked.",
			"Publishes the file's host, path and checksum as the statistic C(etcd_snapshot).",
		},
	}},
}
