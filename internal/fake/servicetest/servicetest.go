// Package servicetest stands in for systemd.
package servicetest

import (
	"context"
	"fmt"

	"keelson/internal/system/service"
)

// Manager is a [service.Manager] for tests. It knows only the units that it is given.
type Manager map[string]*Unit

// Unit is a unit of a [Manager].
type Unit struct {
	Enabled, Running bool
	OnStart          func()       // may be nil
	Loaded           service.Unit // with no commands, it runs a program of its own name
	OnReload         func()       // may be nil
}

func (m Manager) with(unit string, do func(*Unit)) error {
	if m[unit] == nil {
		return fmt.Errorf("cannot find the unit %s", unit)
	}
	do(m[unit])
	return nil
}

// IsEnabled implements [service.Manager].
func (m Manager) IsEnabled(_ context.Context, unit string) (enabled bool, err error) {
	err = m.with(unit, func(u *Unit) { enabled = u.Enabled })
	return enabled, err
}

// Enable implements [service.Manager].
func (m Manager) Enable(_ context.Context, unit string) error {
	return m.with(unit, func(u *Unit) { u.Enabled = true })
}

// Stop implements [service.Manager].
func (m Manager) Stop(_ context.Context, unit string) error {
	return m.with(unit, func(u *Unit) { u.Running = false })
}

// Restart implements [service.Manager].
func (m Manager) Restart(_ context.Context, unit string) error {
	return m.with(unit, func(u *Unit) {
		if u.Running = true; u.OnStart != nil {
			u.OnStart()
		}
	})
}

// Describe implements [service.Manager].
func (m Manager) Describe(_ context.Context, unit string) (service.Unit, error) {
	if m[unit] == nil {
		return service.Unit{}, service.ErrNoUnit
	}
	loaded := m[unit].Loaded
	loaded.Name, loaded.IsEnabled, loaded.IsRunning = unit, m[unit].Enabled, m[unit].Running
	if loaded.Commands == nil {
		loaded.Commands = [][]string{{unit}}
	}
	return loaded, nil
}

// Reload implements [service.Manager].
func (m Manager) Reload(context.Context) error {
	for _, unit := range m {
		if unit.OnReload != nil {
			unit.OnReload()
		}
	}
	return nil
}

// Disable implements [service.Manager].
func (m Manager) Disable(_ context.Context, unit string) error {
	return m.with(unit, func(u *Unit) { u.Enabled = false })
}

// IsRunning implements [service.Manager].
func (m Manager) IsRunning(_ context.Context, unit string) (running bool, err error) {
	err = m.with(unit, func(u *Unit) { running = u.Running })
	return running, err
}
