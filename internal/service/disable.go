package service

import "context"

// Disable implements [Manager].
func (Systemd) Disable(ctx context.Context, unit string) error { return change(ctx, "disable", unit) }

// Disable implements [Manager].
func (f Fake) Disable(_ context.Context, unit string) error {
	return f.with(unit, func(u *FakeUnit) { u.Enabled = false })
}
