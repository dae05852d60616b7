package etcdmembers

import (
	"time"

	"keelson/internal/ansible"
	"keelson/internal/etcdhost"
	"keelson/internal/survey"
	"keelson/modules/etcdhosts"
	"keelson/modules/hold"
)

// hostSettings are one host's variables.
type hostSettings struct {
	hold.Settings

	etcdhosts.Units
	Timeout     int          `arg:"etcd_members_timeout" default:"300"`
	SnapshotDir ansible.Path `arg:"etcd_members_snapshot_dir" default:"/var/backups/etcd"`
	ManifestDir string       `arg:"etcd_members_manifest_dir" default:"/etc/kubernetes/manifests"`
}

func (s hostSettings) unit(name string) etcdhost.Unit {
	unit := s.Named(name)
	if unit.Limit = time.Duration(s.Timeout) * time.Second; name == survey.MainEtcd {
		unit.Manifest = etcdhosts.StackedManifest(s.ManifestDir)
	}
	return unit
}

// clusterSettings are read from the host that runs the role's single tasks.
type clusterSettings struct {
	Remove    []string `arg:"etcd_members_remove"`
	Replace   []string `arg:"etcd_members_replace"`
	HasEvents bool     `arg:"etcd_members_events_cluster"`
	Snapshot  bool     `arg:"etcd_members_snapshot" default:"true"`
}
