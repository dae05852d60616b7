package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func try(ctx context.Context, candidate string) (string, error) {
	switch candidate {
	case "silent":
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return "", Transientf("timed out")
	case "down":
		return "", Transientf("refused")
	case "wrong":
		return "", errors.New("wrong CA")
	}
	return candidate, nil
}

func TestFirstPrefersEarlierCandidatesAndDoesNotWaitForSilentOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		got, err := First([]string{"silent", "down", "wrong", "a", "b"}, try)
		if got != "a" || err != nil || time.Since(began) != headStart {
			t.Errorf("got %q, %v after %s", got, err, time.Since(began))
		}
	})
}

func TestForWaitsOnlyWhileEveryFailureCanPass(t *testing.T) {
	for want, candidates := range map[string][]string{
		"waited 2m0s for it: refused; timed out": {"down", "silent"},
		"wrong CA":                               {"down", "wrong"},
	} {
		synctest.Test(t, func(t *testing.T) {
			err := For(2*time.Minute, "it", func() error {
				_, err := First(candidates, try)
				return err
			})
			if diff := cmp.Diff(want, err.Error()); diff != "" || IsTransient(err) {
				t.Error(diff, IsTransient(err))
			}
		})
	}
}
