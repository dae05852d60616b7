package etcdcerts

import (
	"context"

	"keelson/internal/base/ansible"
	"keelson/internal/base/handshake"
	"keelson/internal/engine/runner"
	"keelson/internal/job/etcdsnapshot"
	"keelson/modules/etcdcerts/onhost"
)

type snapshotSettings struct {
	IsWanted bool         `arg:"etcd_certs_snapshot" role:"true" for:"rotate" doc:"Whether to take a snapshot of etcd before a rotation begins. If that fails, the rotation warns and goes on."`
	Dir      ansible.Path `arg:"etcd_certs_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}" for:"rotate" doc:"The directory for the snapshot before a rotation, on the first member. By default C(etcd_snapshot_dir), else C(/var/backups/etcd)."`
}

// takeSnapshot only warns when it fails, since a rotation touches no data and may be urgent.
func (r *checkMembersRequest) takeSnapshot(run *runner.Work) {
	if !r.Snapshot.IsWanted || run.Check || r.Restart.Resumed {
		return
	}
	taken, err := r.saveSnapshot(context.Background(), run.Host)
	if err != nil {
		run.Warnf("The rotation goes on without a snapshot. Set etcd_certs_snapshot_dir, or etcd_certs_snapshot=false: %s",
			ansible.Explain(err))
		return
	}
	run.Did("save a snapshot in " + taken.Path)
}

func (r *checkMembersRequest) saveSnapshot(ctx context.Context, host string) (etcdsnapshot.File, error) {
	config, err := handshake.Config(onhost.Expanded(r.Assignment.Directory).Admin(host))
	if err != nil {
		return etcdsnapshot.File{}, err
	}
	cluster := r.Restart.Units[0].guard(config)
	var links []string
	for _, member := range cluster.Roster {
		links = append(links, member.ClientURL)
	}
	source, err := etcdsnapshot.FindSource(ctx, cluster.Access, links)
	if err != nil {
		return etcdsnapshot.File{}, err
	}
	return etcdsnapshot.Folder{Dir: string(r.Snapshot.Dir), Occasion: "before-rotation"}.Take(ctx, source.Client)
}
