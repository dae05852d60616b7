package service

import "context"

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

// IsRunning implements [Manager].
func (f Fake) IsRunning(_ context.Context, unit string) (running bool, err error) {
	err = f.with(unit, func(u *FakeUnit) { running = u.Running })
	return running, err
}
