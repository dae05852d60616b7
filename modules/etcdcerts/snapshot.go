package etcdcerts

import (
	"context"

	"keelson/internal/ansible"
	"keelson/internal/etcdsnapshot"
	"keelson/internal/operation"
)

var takeSnapshot = operation.Define(
	operation.Spec{Name: "etcd_certs.take_snapshot", Place: operation.OnHost}, runTakeSnapshot)

type takeSnapshotRequest struct {
	Assignment assignment    `from:"mail"`
	Restart    memberRestart `from:"mail"`
	Own        struct {
		Dir ansible.Path `arg:"etcd_certs_snapshot_dir,required"`
	} `from:"variables" of:"target"`
}

type takeSnapshotReply struct {
	Changed bool   `json:"changed"`
	Path    string `json:"path"`
}

// runTakeSnapshot only warns when it fails, since a rotation touches no data and may be urgent.
func runTakeSnapshot(run *operation.Run, r *takeSnapshotRequest) (takeSnapshotReply, error) {
	taken, err := r.take(context.Background(), run.Host)
	if err != nil {
		run.Warnf("The rotation goes on without a snapshot. Set etcd_certs_snapshot_dir, or etcd_certs_snapshot=false: %s",
			ansible.Explain(err))
	}
	return takeSnapshotReply{Changed: err == nil, Path: taken.Path}, nil
}

func (r *takeSnapshotRequest) take(ctx context.Context, host string) (etcdsnapshot.File, error) {
	config, err := expanded(r.Assignment.Directory).ClientTLS(host)
	if err != nil {
		return etcdsnapshot.File{}, err
	}
	cluster := r.Restart.Units[0].rolling(config)
	var links []string
	for _, seat := range cluster.Roster {
		links = append(links, seat.ClientURL)
	}
	source, err := etcdsnapshot.FindSource(ctx, cluster.Access, links)
	if err != nil {
		return etcdsnapshot.File{}, err
	}
	return etcdsnapshot.Shelf{Dir: string(r.Own.Dir), Occasion: "before-rotation"}.Take(ctx, source.Client)
}
