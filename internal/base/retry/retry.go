// Package retry tells failures that can pass from those that cannot, and waits out the first kind.
//
// An error is final unless it was marked with [Transient]. The outermost mark counts.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"keelson/internal/base/clock"
)

const pollInterval = 500 * time.Millisecond

type outlook int

const (
	final outlook = iota
	transient
	decisive
)

type markedError struct {
	error
	outlook outlook
}

func (e markedError) Unwrap() error { return e.error }

func mark(err error, outlook outlook) error {
	if err == nil {
		return nil
	}
	return markedError{err, outlook}
}

func outlookOf(err error) outlook {
	marked, _ := errors.AsType[markedError](err)
	return marked.outlook
}

// Transient marks an error as one that may pass by itself.
func Transient(err error) error { return mark(err, transient) }

// Transientf formats an error that may pass by itself.
func Transientf(format string, a ...any) error { return Transient(fmt.Errorf(format, a...)) }

// IsTransient reports whether another try could succeed.
func IsTransient(err error) bool { return outlookOf(err) == transient }

// Decisive marks the failure of one candidate of [First] as one that every other would share.
func Decisive(err error) error { return mark(err, decisive) }

// IsDecisive reports whether an error was marked with [Decisive].
func IsDecisive(err error) bool { return outlookOf(err) == decisive }

// Wait is a limit on waiting for something.
type Wait struct {
	Clock clock.Clock
	Limit time.Duration
	For   string // what is awaited, for the error
}

// Until calls try until it succeeds, fails for good, or the time is up. Its own error is never transient.
func (w Wait) Until(ctx context.Context, try func() error) error {
	deadline := w.Clock.Now().Add(w.Limit)
	for {
		err := try()
		if !IsTransient(err) {
			return err
		}
		if !w.Clock.Now().Before(deadline) || w.Clock.Sleep(ctx, pollInterval) != nil {
			return mark(fmt.Errorf("waited %s for %s: %w", w.Limit, w.For, err), final)
		}
	}
}
