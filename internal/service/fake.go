package service

import (
	"context"
	"fmt"
)

// Fake is a [Manager] for tests. It knows only the units that it is given.
type Fake map[string]*FakeUnit

// FakeUnit is a unit of a [Fake].
type FakeUnit struct {
	Enabled, Running bool
	OnStart          func() // may be nil
	Loaded           Unit   // with no commands, it runs a program of its own name
	OnReload         func() // may be nil
}

func (f Fake) with(unit string, do func(*FakeUnit)) error {
	if f[unit] == nil {
		return fmt.Errorf("cannot find the unit %s", unit)
	}
	do(f[unit])
	return nil
}

// IsEnabled implements [Manager].
func (f Fake) IsEnabled(_ context.Context, unit string) (enabled bool, err error) {
	err = f.with(unit, func(u *FakeUnit) { enabled = u.Enabled })
	return enabled, err
}

// Enable implements [Manager].
func (f Fake) Enable(_ context.Context, unit string) error {
	return f.with(unit, func(u *FakeUnit) { u.Enabled = true })
}

// Stop implements [Manager].
func (f Fake) Stop(_ context.Context, unit string) error {
	return f.with(unit, func(u *FakeUnit) { u.Running = false })
}

// Restart implements [Manager].
func (f Fake) Restart(_ context.Context, unit string) error {
	return f.with(unit, func(u *FakeUnit) {
		if u.Running = true; u.OnStart != nil {
			u.OnStart()
		}
	})
}

// Describe implements [Manager].
func (f Fake) Describe(_ context.Context, unit string) (Unit, error) {
	if f[unit] == nil {
		return Unit{}, ErrNoUnit
	}
	loaded := f[unit].Loaded
	loaded.Name, loaded.IsEnabled, loaded.IsRunning = unit, f[unit].Enabled, f[unit].Running
	if loaded.Commands == nil {
		loaded.Commands = [][]string{{unit}}
	}
	return loaded, nil
}

// Reload implements [Manager].
func (f Fake) Reload(context.Context) error {
	for _, unit := range f {
		if unit.OnReload != nil {
			unit.OnReload()
		}
	}
	return nil
}
