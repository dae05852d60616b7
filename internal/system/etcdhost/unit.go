// Package etcdhost is one host's share of an etcd: its settings, its data directory and its unit.
//
// A member is known by what its own host holds. The write-ahead log names the member and the cluster that
// the data belongs to, also while etcd is down and whatever has become of the host's address.
package etcdhost

import (
	"context"
	"fmt"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/process"
	"keelson/internal/system/etcd"
	"keelson/internal/system/service"
)

// Unit says how a host runs a member.
type Unit struct {
	Name     string // "etcd" or "etcd-events"
	Prefix   string // of the variables that gave all this, for messages; empty in a unit from [ReaderOf]
	EnvFile  string
	Manifest string // where a static pod's would be; a pod in that folder wins over the unit

	StartCommand, StopCommand string
	Limit                     time.Duration // on each command, and on each wait
}

// Machine acts on one host's member.
type Machine struct {
	Unit
	Services service.Manager
	Clock    clock.Clock
	UnitsDir string // of the administrator's units
	Mounts   MountTables
}

// Outcome is what a step on a machine did.
type Outcome struct {
	Changed bool
	Note    string // for the run's summary
	Warning string
}

// Here returns the machine that this program runs on.
func (u Unit) Here() Machine {
	mounts := MountTables{Fstab: "/etc/fstab", Mounted: "/proc/self/mounts"}
	return Machine{u, service.Systemd{}, clock.System{}, "/etc/systemd/system", mounts}
}

// UsesSystemd is false when the user starts etcd another way. We then know of no unit to check, enable or disable.
func (u Unit) UsesSystemd() bool { return u.StartCommand == "systemctl start "+u.Name }

// Enable makes the member start at boot.
func (m Machine) Enable(ctx context.Context) error {
	if !m.UsesSystemd() {
		return nil
	}
	return m.Services.Enable(ctx, m.Name)
}

// Start does not wait for the command's end, since systemctl waits for a quorum that may need the next member.
func (m Machine) Start() error {
	if err := process.StartShell(m.StartCommand, 2*time.Second); err != nil {
		return fmt.Errorf("%sstart_command failed, so see the log of %s: %w", m.Prefix, m.Name, err)
	}
	return nil
}

// Stop returns once no etcd uses the data directory.
func (m Machine) Stop(ctx context.Context, settings Settings) error {
	if err := process.RunShell(ctx, m.StopCommand, m.Limit); err != nil {
		return fmt.Errorf("%sstop_command failed: %w", m.Prefix, err)
	}
	if err := m.AwaitUnused(ctx, settings); err != nil {
		return fmt.Errorf("%sstop_command did not stop %s: %w", m.Prefix, m.Name, err)
	}
	return nil
}

// AwaitUnused waits until no etcd uses the data directory.
func (m Machine) AwaitUnused(ctx context.Context, settings Settings) error {
	return clock.Await(ctx, m.Clock, m.Limit, func() error {
		data, err := settings.ReadData()
		if err == nil && data.InUse {
			return fmt.Errorf("an etcd still uses %s after %s", settings[DataDir], m.Limit)
		}
		return err
	})
}

// AwaitHealthy waits until this host's member serves, with no alarm.
func (m Machine) AwaitHealthy(ctx context.Context, settings Settings) error {
	return m.awaitMember(ctx, settings, etcd.Client.Health)
}

// AwaitVoting waits until this host's member votes, as it does under an alarm too.
func (m Machine) AwaitVoting(ctx context.Context, settings Settings) error {
	return m.awaitMember(ctx, settings, etcd.Client.Voting)
}

func (m Machine) awaitMember(
	ctx context.Context, settings Settings, check func(etcd.Client, context.Context) error,
) error {
	err := clock.Await(ctx, m.Clock, m.Limit, func() error {
		client, _, err := settings.Connect(ctx)
		if err != nil {
			return err
		}
		return check(client, ctx)
	})
	if err != nil {
		return fmt.Errorf("%s was not healthy within %s, so see its log, and run again: %w", m.Name, m.Limit, err)
	}
	return nil
}

// ReaderOf returns a unit that is only to be read. An environment file other than kubespray's is taken at its word.
func ReaderOf(envFile, manifest string) Unit {
	unit := Unit{Name: "etcd", EnvFile: envFile, Manifest: manifest}
	if envFile == "/etc/etcd.env" {
		unit.StartCommand = "systemctl start etcd"
	}
	return unit
}
