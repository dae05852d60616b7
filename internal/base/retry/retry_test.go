package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/fake/clocktest"
)

func try(ctx context.Context, candidate string) (string, error) {
	switch candidate {
	case "silent":
		<-ctx.Done()
		return "", Transientf("timed out")
	case "down":
		return "", Transientf("down")
	case "refuses":
		return "", errors.New("refused")
	case "knows":
		return "", Decisive(errors.New("nobody will"))
	}
	return candidate, nil
}

func TestFirstPrefersEarlierCandidatesAndDoesNotWaitForSilentOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		got, err := First(t.Context(), []string{"silent", "down", "refuses", "knows", "a", "b"}, try)
		if got != "a" || err != nil || time.Since(began) != headStart {
			t.Errorf("got %q, %v after %s", got, err, time.Since(began))
		}
	})
}

func TestAWaitLastsWhileAnyCandidateMayYetSucceed(t *testing.T) {
	for want, candidates := range map[string][]string{
		"waited 2m0s for it: refused; down": {"refuses", "down"},
		"waited 2m0s for it: down; refused": {"down", "refuses"},
		"refused":                           {"refuses", "refuses"},
		"nobody will":                       {"down", "knows"},
		"there is no address to try":        {},
	} {
		err := Wait{clocktest.New(time.Time{}), 2 * time.Minute, "it"}.Until(t.Context(), func() error {
			_, err := First(t.Context(), candidates, try)
			return err
		})
		if diff := cmp.Diff(want, err.Error()); diff != "" || IsTransient(err) {
			t.Error(diff, IsTransient(err))
		}
	}
}

func TestAWaitThatRunsOutKeepsItsCause(t *testing.T) {
	cause := errors.New("cause")
	err := Wait{Clock: clocktest.New(time.Time{})}.Until(t.Context(), func() error { return Transient(cause) })
	if !errors.Is(err, cause) || Transient(nil) != nil {
		t.Errorf("got %v", err)
	}
}
