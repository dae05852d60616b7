package etcdrestore

import (
	"keelson/internal/base/ansible"
	"keelson/internal/job/etcdrestore"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
)

// hostSettings are one host's variables.
type hostSettings struct {
	EnvFile      ansible.Path `arg:"etcd_restore_env_file" default:"/etc/etcd.env" role:"{{ etcd_members_env_file | default('/etc/etcd.env') }}" doc:"The environment file of an external member, under a start command of your own. By default C(etcd_members_env_file), else C(/etc/etcd.env)."`
	StartCommand string       `arg:"etcd_restore_start_command" default:"systemctl start etcd" role:"{{ etcd_members_start_command | default('systemctl start etcd') }}" doc:"The shell command that starts an external member. By default C(etcd_members_start_command), else C(systemctl start etcd)."`
	StopCommand  string       `arg:"etcd_restore_stop_command" default:"systemctl stop etcd" role:"{{ etcd_members_stop_command | default('systemctl stop etcd') }}" doc:"The shell command that stops an external member. By default C(etcd_members_stop_command), else C(systemctl stop etcd)."`
	Etcdutl      ansible.Path `arg:"etcd_restore_etcdutl" default:"/usr/local/bin/etcdutl" role:"{{ bin_dir | default('/usr/local/bin') }}/etcdutl" doc:"The path of etcdutl, 3.5.10 or later, on each member. By default it is in C(bin_dir), else in C(/usr/local/bin)."`
	SnapshotDir  ansible.Path `arg:"etcd_restore_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}" doc:"The directory on each member for the snapshot of the old data, and for a copy of the snapshot to restore. By default C(etcd_snapshot_dir), else C(/var/backups/etcd)."`
	ManifestDir  ansible.Path `arg:"etcd_restore_manifest_dir" default:"/etc/kubernetes/manifests" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}" doc:"The directory of the static pods' manifests. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests)."`
	patience
}

type patience struct {
	Timeout ansible.Limit `arg:"etcd_restore_timeout" default:"300s" doc:"How long to wait for each program to stop, and for each member and API server to be healthy again."`
}

func (s hostSettings) machine() etcdrestore.Machine {
	unit := etcdhost.Unit{
		Name: "etcd", Prefix: "etcd_restore_", EnvFile: string(s.EnvFile),
		StartCommand: s.StartCommand, StopCommand: s.StopCommand, Limit: s.Timeout.Value(),
	}
	unit.Manifest = etcdhosts.StackedManifest(string(s.ManifestDir))
	return etcdrestore.Machine{
		Machine: unit.Here(), Etcdutl: etcdrestore.Etcdutl(s.Etcdutl),
		SnapshotDir: string(s.SnapshotDir), ManifestDir: string(s.ManifestDir),
	}
}

// wishes are read from the play's first host.
type wishes struct {
	Snapshot        string   `arg:"etcd_restore_snapshot" doc:"The absolute path of the snapshot to restore, on the controller or on any member."`
	Confirm         bool     `arg:"etcd_restore_confirm" doc:"Whether to go ahead with the restore. When false, the role says what would be lost, and fails."`
	Again           bool     `arg:"etcd_restore_again" doc:"Whether to begin anew with a snapshot that was restored before. When false, that restore is finished, or left alone."`
	Off             []string `arg:"etcd_restore_off" doc:"The names or addresses of members that the inventory lacks, that do not answer, and that you know to be off."`
	Unrelated       []string `arg:"etcd_restore_unrelated" doc:"The addresses of former members at which another cluster's etcd runs, which no client of this cluster uses."`
	AcceptsForeign  bool     `arg:"etcd_restore_accept_foreign" doc:"Whether to restore a snapshot that seems to be another cluster's, or whose Secrets the API servers cannot read."`
	SaveSurvivor    bool     `arg:"etcd_restore_save_survivor" default:"true" doc:"Whether to save a snapshot of the old data, from the member that is furthest ahead once all have stopped."`
	UpdateEndpoints bool     `arg:"etcd_restore_update_endpoints" default:"true" doc:"Whether to run keelson.kube.kubeadm_endpoints afterwards, since the snapshot may list members that are gone."`
}
