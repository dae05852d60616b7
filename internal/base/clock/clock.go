// Package clock puts time behind an interface, so that a test of something that waits need not wait.
package clock

import (
	"context"
	"time"
)

// Clock tells the time, and waits.
type Clock interface {
	Now() time.Time
	// Sleep returns early, with the context's error, when the context ends.
	Sleep(ctx context.Context, duration time.Duration) error
}

// System is the machine's clock.
type System struct{}

// Now implements [Clock].
func (System) Now() time.Time { return time.Now() }

// Sleep implements [Clock].
func (System) Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

const pollInterval = 250 * time.Millisecond

// Await repeats a check until it passes. When the limit is reached, it returns the check's last failure.
func Await(ctx context.Context, clock Clock, limit time.Duration, check func() error) error {
	deadline := clock.Now().Add(limit)
	for {
		err := check()
		if err == nil || !clock.Now().Before(deadline) || clock.Sleep(ctx, pollInterval) != nil {
			return err
		}
	}
}
