// Package retry tells failures that can pass from those that cannot, and waits out the first kind.
//
// An error is final unless it was marked with [Transient].
package retry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	pollInterval = 500 * time.Millisecond
	// headStart is how long one candidate is tried alone. A silent address then delays the next by no more.
	headStart = 300 * time.Millisecond
)

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks an error as one that may pass by itself.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// Transientf formats an error that may pass by itself.
func Transientf(format string, a ...any) error { return Transient(fmt.Errorf(format, a...)) }

// IsTransient reports whether another try could succeed. Of several candidates' failures, one final failure decides.
func IsTransient(err error) bool {
	if all, ok := errors.AsType[Failures](err); ok {
		return all.final() == nil
	}
	_, ok := errors.AsType[transientError](err)
	return ok
}

// For calls try until it succeeds, fails for good, or the time is up. Its own error is always final.
func For(limit time.Duration, waitingFor string, try func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := try()
		if !IsTransient(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s: %s", limit, waitingFor, err.Error())
		}
		time.Sleep(pollInterval)
	}
}

// Failures holds the error of every candidate.
type Failures []error

func (f Failures) Unwrap() []error { return f }

func (f Failures) Error() string {
	if err := f.final(); err != nil {
		return err.Error()
	}
	if len(f) == 0 {
		return "there is no address to try"
	}
	texts := make([]string, len(f))
	for i, err := range f {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}

func (f Failures) final() error {
	for _, err := range f {
		if !IsTransient(err) {
			return err
		}
	}
	return nil
}

// First returns the first success among the candidates, preferring the earlier ones, or else their [Failures].
func First[T any](candidates []string, try func(context.Context, string) (T, error)) (T, error) {
	type outcome struct {
		index int
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	outcomes := make(chan outcome, len(candidates))
	failures := make(Failures, len(candidates))
	for started, ended := 0, 0; ended < len(candidates); {
		var next <-chan time.Time
		if index := started; index < len(candidates) {
			go func() {
				value, err := try(ctx, candidates[index])
				outcomes <- outcome{index, value, err}
			}()
			started++
			next = time.After(headStart)
		}
		select {
		case <-next:
		case done := <-outcomes:
			if done.err == nil {
				return done.value, nil
			}
			failures[done.index] = done.err
			ended++
		}
	}
	var none T
	return none, failures
}
