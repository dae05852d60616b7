package kube

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"testing"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/fake/clocktest"
)

func TestADenialIsFinalOnlyWhenItLastsAndNoServerMayYetAnswer(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		deniesFor, otherIsDownFor time.Duration // with zero, there is no other
		want                      string
		after                     time.Duration
	}{
		"a server that is starting":  {deniesFor: 4 * time.Second, want: "https://a:1", after: 4 * time.Second},
		"a denial that lasts":        {deniesFor: never, after: startupGrace},
		"another that comes up late": {never, 40 * time.Second, "https://b:1", 40 * time.Second},
		"another that never comes":   {never, never, "", time.Minute},
	} {
		wait := retry.Wait{Clock: clocktest.New(time.Time{}), Limit: time.Minute}
		elapsed := func() time.Duration { return wait.Clock.Now().Sub(time.Time{}) }
		servers := []string{"https://a:1"}
		if c.otherIsDownFor > 0 {
			servers = append(servers, "https://b:1")
		}
		got, err := Ask(t.Context(), wait, servers, func(_ context.Context, server string) (string, error) {
			if server == servers[0] && elapsed() < c.deniesFor {
				return "", &StatusError{Code: http.StatusForbidden}
			} else if server != servers[0] && elapsed() < c.otherIsDownFor {
				return "", retry.Transientf("down")
			}
			return server, nil
		})
		if got != c.want || errors.Is(err, ErrForbidden) != (c.want == "") || elapsed() != c.after {
			t.Errorf("%s: got %q, %v after %s", name, got, err, elapsed())
		}
	}
}

func TestThisHostsServerAnswersLastAndNeverAgainstAnotherCA(t *testing.T) {
	const local, remote = "https://127.0.0.1:1", "https://a:1"
	for remoteErr, want := range map[error]string{
		nil:                          remote,
		retry.Transientf("down"):     local,
		x509.UnknownAuthorityError{}: "",
	} {
		got, _ := AskOnce(t.Context(), []string{local, remote}, func(_ context.Context, server string) (string, error) {
			if server == remote && remoteErr != nil {
				return "", remoteErr
			}
			return server, nil
		})
		if got != want {
			t.Errorf("after %v: got %q, want %q", remoteErr, got, want)
		}
	}
}
