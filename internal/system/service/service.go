// Package service puts the host's service manager behind an interface.
package service

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Manager controls the units of one host.
type Manager interface {
	// IsEnabled reports whether the unit starts at boot. A unit that is missing or masked is an error.
	IsEnabled(ctx context.Context, unit string) (bool, error)
	// IsRunning reports whether the unit is up. One that keeps crashing is not, between its starts.
	IsRunning(ctx context.Context, unit string) (bool, error)
	// Describe returns what the unit runs, or [ErrNoUnit].
	Describe(ctx context.Context, unit string) (Unit, error)
	// Reload has the manager read the units' files again.
	Reload(ctx context.Context) error
	Enable(ctx context.Context, unit string) error
	Disable(ctx context.Context, unit string) error
	Stop(ctx context.Context, unit string) error
	Restart(ctx context.Context, unit string) error
}

// Systemd is the [Manager] that runs systemctl.
type Systemd struct{}

// IsEnabled implements [Manager].
func (Systemd) IsEnabled(ctx context.Context, unit string) (bool, error) {
	// The exit status says too little: it is 0 for a unit that is enabled only until the next boot.
	state, err := systemctl(ctx, "is-enabled", unit)
	switch {
	case strings.HasPrefix(state, "masked"):
		return false, maskedError(unit)
	case !startsAtBoot(state):
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot find the unit %s: install it: %w", unit, err)
	}
	return true, nil
}

func startsAtBoot(state string) bool {
	return !slices.Contains([]string{"disabled", "enabled-runtime", "linked", "linked-runtime"}, state)
}

func maskedError(unit string) error {
	return fmt.Errorf("the unit %s is masked: run `systemctl unmask %[1]s`", unit)
}

// Enable implements [Manager].
func (Systemd) Enable(ctx context.Context, unit string) error { return change(ctx, "enable", unit) }

// Stop implements [Manager].
func (Systemd) Stop(ctx context.Context, unit string) error { return change(ctx, "stop", unit) }

// Restart implements [Manager].
func (Systemd) Restart(ctx context.Context, unit string) error { return change(ctx, "restart", unit) }

func change(ctx context.Context, verb, unit string) error {
	if _, err := systemctl(ctx, verb, unit); err != nil {
		return fmt.Errorf("cannot %s the unit %s: %w", verb, unit, err)
	}
	return nil
}

func systemctl(ctx context.Context, arguments ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "systemctl", arguments...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), err
}

// Disable implements [Manager].
func (Systemd) Disable(ctx context.Context, unit string) error { return change(ctx, "disable", unit) }

// IsRunning implements [Manager].
func (Systemd) IsRunning(ctx context.Context, unit string) (bool, error) {
	// systemctl names the state, and fails for every one but "active".
	state, err := systemctl(ctx, "is-active", unit)
	if state == "" {
		return false, err
	}
	return isUp(state), nil
}

func isUp(state string) bool { return state == "active" || state == "reloading" }
