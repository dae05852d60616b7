package etcdmembers

import (
	"time"

	"keelson/internal/ansible"
	"keelson/internal/etcdhost"
	"keelson/modules/etcdhosts"
	"keelson/modules/hold"
)

// hostSettings are one host's variables.
type hostSettings struct {
	hold.Settings

	EnvFile      ansible.Path `arg:"etcd_members_env_file" default:"/etc/etcd.env"`
	StartCommand string       `arg:"etcd_members_start_command" default:"systemctl start etcd"`
	StopCommand  string       `arg:"etcd_members_stop_command" default:"systemctl stop etcd"`

	EventsEnvFile      ansible.Path `arg:"etcd_members_events_env_file" default:"/etc/etcd-events.env"`
	EventsStartCommand string       `arg:"etcd_members_events_start_command" default:"systemctl start etcd-events"`
	EventsStopCommand  string       `arg:"etcd_members_events_stop_command" default:"systemctl stop etcd-events"`

	Timeout     int          `arg:"etcd_members_timeout" default:"300"`
	SnapshotDir ansible.Path `arg:"etcd_members_snapshot_dir" default:"/var/backups/etcd"`
	ManifestDir string       `arg:"etcd_members_manifest_dir" default:"/etc/kubernetes/manifests"`
}

const mainUnit, eventsUnit = "etcd", "etcd-events"

func (s hostSettings) unit(name string) etcdhost.Unit {
	unit := etcdhost.Unit{
		Name: name, Prefix: role + "_", EnvFile: string(s.EnvFile), Manifest: etcdhosts.StackedManifest(s.ManifestDir),
		StartCommand: s.StartCommand, StopCommand: s.StopCommand, Limit: time.Duration(s.Timeout) * time.Second,
	}
	if name == eventsUnit {
		unit.Prefix, unit.EnvFile, unit.Manifest = role+"_events_", string(s.EventsEnvFile), ""
		unit.StartCommand, unit.StopCommand = s.EventsStartCommand, s.EventsStopCommand
	}
	return unit
}

// clusterSettings are read from the host that runs the role's single tasks.
type clusterSettings struct {
	Remove    []string `arg:"etcd_members_remove"`
	HasEvents bool     `arg:"etcd_members_events_cluster"`
	Snapshot  bool     `arg:"etcd_members_snapshot" default:"true"`
}
