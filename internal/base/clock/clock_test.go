package clock

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
)

func TestAwaitStopsAtTheFirstPass(t *testing.T) {
	tries := 0
	err := Await(t.Context(), clocktest.New(time.Time{}), time.Minute, func() error {
		if tries++; tries < 3 {
			return errors.New("not yet")
		}
		return nil
	})
	if err != nil || tries != 3 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}

func TestAwaitReturnsTheLastFailureAtTheLimit(t *testing.T) {
	clock := clocktest.New(time.Time{})
	err := Await(t.Context(), clock, time.Minute, func() error { return fmt.Errorf("%s", clock.Now().Sub(time.Time{})) })
	if err == nil || err.Error() != "1m0s" {
		t.Errorf("got %v", err)
	}
}

func TestTheSystemsSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (System{}).Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
