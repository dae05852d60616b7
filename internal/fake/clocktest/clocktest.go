// Package clocktest is a clock for tests of what waits.
package clocktest

import (
	"context"
	"sync"
	"time"
)

// Clock moves only when someone sleeps on it.
type Clock struct {
	mutex sync.Mutex
	now   time.Time
}

// New returns a clock that stands at start.
func New(start time.Time) *Clock { return &Clock{now: start} }

// Now implements [clock.Clock].
func (c *Clock) Now() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.now
}

// Sleep moves the clock on, and returns at once.
func (c *Clock) Sleep(ctx context.Context, duration time.Duration) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.now = c.now.Add(duration)
	return ctx.Err()
}
