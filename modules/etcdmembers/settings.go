package etcdmembers

import (
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
)

// hostSettings are one host's variables.
type hostSettings struct {
	etcdhosts.Units
	Timeout     int          `arg:"etcd_members_timeout" default:"300" doc:"Seconds to wait for each stop, for etcd to accept each change, and for a new member to catch up."`
	SnapshotDir ansible.Path `arg:"etcd_members_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}" doc:"The directory for the snapshot before the first change. By default C(etcd_snapshot_dir), else C(/var/backups/etcd)."`
	ManifestDir string       `arg:"etcd_members_manifest_dir" default:"/etc/kubernetes/manifests" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}" doc:"The directory of the static pods' manifests. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests)."`
}

func (s hostSettings) unit(name string) etcdhost.Unit {
	unit := s.Named(name)
	if unit.Limit = time.Duration(s.Timeout) * time.Second; name == survey.MainEtcd {
		unit.Manifest = etcdhosts.StackedManifest(s.ManifestDir)
	}
	return unit
}

// clusterSettings are read from the play's first host.
type clusterSettings struct {
	Remove          []string `arg:"etcd_members_remove" doc:"The members to remove, each by its host's name, its own name, its address or its ID. Take the host out of the etcd group first."`
	Replace         []string `arg:"etcd_members_replace" doc:"The hosts of the etcd group whose members are to get the others' data in place of their own, which is set aside. A member that is seen to serve the same data is left alone."`
	HasEvents       bool     `arg:"etcd_members_events_cluster" role:"{{ etcd_events_cluster_enabled | default(false) }}" doc:"Whether the hosts also run etcd-events, which is then converged too. By default C(etcd_events_cluster_enabled)."`
	Snapshot        bool     `arg:"etcd_members_snapshot" default:"true" doc:"Whether to take a snapshot before the first change. If that snapshot fails, nothing is changed."`
	UpdateEndpoints bool     `arg:"etcd_members_update_endpoints" default:"true" doc:"Whether to run keelson.kube.kubeadm_endpoints after an addition and before a removal."`
}

func (s clusterSettings) toFinish() []string {
	return []string{
		runner.Setting("etcd_members_remove", s.Remove...), runner.Setting("etcd_members_replace", s.Replace...),
		runner.SwitchOff("etcd_members_snapshot", s.Snapshot),
		runner.SwitchOff("etcd_members_update_endpoints", s.UpdateEndpoints),
	}
}
