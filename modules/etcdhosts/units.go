package etcdhosts

import (
	"keelson/internal/base/ansible"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcdhost"
)

// Units are the variables that say how a host runs its members. The status reads them too.
type Units struct {
	EnvFile      ansible.Path `arg:"etcd_members_env_file" default:"/etc/etcd.env" doc:"etcd's environment file, under a start command of your own. Otherwise systemd is asked. A missing one is made from a healthy member's."`
	StartCommand string       `arg:"etcd_members_start_command" default:"systemctl start etcd" doc:"The shell command that starts etcd. With any but the default, the role does not check, enable or disable a unit."`
	StopCommand  string       `arg:"etcd_members_stop_command" default:"systemctl stop etcd" doc:"The shell command that stops etcd."`

	EventsEnvFile      ansible.Path `arg:"etcd_members_events_env_file" default:"/etc/etcd-events.env" doc:"The environment file that the unit of etcd-events reads."`
	EventsStartCommand string       `arg:"etcd_members_events_start_command" default:"systemctl start etcd-events" doc:"The shell command that starts etcd-events."`
	EventsStopCommand  string       `arg:"etcd_members_events_stop_command" default:"systemctl stop etcd-events" doc:"The shell command that stops etcd-events."`
}

// Named returns the unit etcd, or etcd-events.
func (u Units) Named(name string) etcdhost.Unit {
	if name == survey.EventsEtcd {
		return etcdhost.Unit{
			Name: name, Prefix: "etcd_members_events_", EnvFile: string(u.EventsEnvFile),
			StartCommand: u.EventsStartCommand, StopCommand: u.EventsStopCommand,
		}
	}
	return etcdhost.Unit{
		Name: name, Prefix: "etcd_members_", EnvFile: string(u.EnvFile),
		StartCommand: u.StartCommand, StopCommand: u.StopCommand,
	}
}

// All returns the units of a member's host.
func (u Units) All(hasEvents bool) []etcdhost.Unit {
	if hasEvents {
		return []etcdhost.Unit{u.Named(survey.MainEtcd), u.Named(survey.EventsEtcd)}
	}
	return []etcdhost.Unit{u.Named(survey.MainEtcd)}
}
