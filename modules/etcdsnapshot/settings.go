package etcdsnapshot

import (
	"fmt"

	"keelson/internal/base/ansible"
	"keelson/internal/job/etcdsnapshot"
	"keelson/modules/etcdhosts"
)

// hostSettings are one host's variables.
type hostSettings struct {
	Dir         ansible.Path `arg:"etcd_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_backup_prefix | default('/var/backups') }}/etcd" doc:"The directory on the member for the snapshot. If it is missing, it is made with mode 0700. By default C(etcd) in C(etcd_backup_prefix), else C(/var/backups/etcd)."`
	Keep        int          `arg:"etcd_snapshot_keep" doc:"How many of this role's snapshots to keep on that member, the new one included. 0 keeps all."`
	Retention   int          `arg:"etcd_backup_retention_count" default:"-1"`
	EnvFile     ansible.Path `arg:"etcd_snapshot_env_file" default:"/etc/etcd.env" role:"{{ etcd_members_env_file | default('/etc/etcd.env') }}" doc:"The environment file of an external member, which replaces what systemd says of its unit. By default C(etcd_members_env_file), else C(/etc/etcd.env)."`
	ManifestDir string       `arg:"etcd_snapshot_manifest_dir" default:"/etc/kubernetes/manifests" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}" doc:"The directory of a stacked member's manifest. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests)."`
}

// fetching is read from the play's first host.
type fetching struct {
	FetchDir ansible.Path `arg:"etcd_snapshot_fetch_dir" doc:"An absolute path on the controller, of a directory that gets a copy of the snapshot. When empty, none is fetched."`
}

// checkFetch returns nil when the controller can take a copy of that size, or is to get none.
func (j fetching) checkFetch(size int64) error {
	if j.FetchDir == "" {
		return nil
	}
	if err := etcdsnapshot.CheckReceives(string(j.FetchDir), size); err != nil {
		return fmt.Errorf("no snapshot was taken, as etcd_snapshot_fetch_dir cannot take its copy: %w",
			etcdhosts.OnController(err))
	}
	return nil
}
