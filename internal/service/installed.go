package service

import (
	"context"
	"fmt"
	"os/exec"

	"keelson/internal/lazy"
)

var programOfUnit = lazy.Regexp(`path=(.+?) ; argv`)

// CheckInstalled implements [Manager].
func (s Systemd) CheckInstalled(ctx context.Context, unit string) error {
	if _, err := s.IsEnabled(ctx, unit); err != nil {
		return err
	}
	shown, err := exec.CommandContext(ctx, "systemctl", "show", "--property=ExecStart", unit).Output()
	if err != nil {
		return fmt.Errorf("cannot read the unit %s: %w", unit, err)
	}
	for _, found := range programOfUnit().FindAllSubmatch(shown, -1) {
		if _, err := exec.LookPath(string(found[1])); err != nil {
			return fmt.Errorf("the unit %s runs %s, which is missing: install it", unit, found[1])
		}
	}
	return nil
}

// CheckInstalled implements [Manager].
func (f Fake) CheckInstalled(_ context.Context, unit string) error {
	return f.with(unit, func(*FakeUnit) {})
}
