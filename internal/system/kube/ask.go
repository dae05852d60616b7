package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	"keelson/internal/base/retry"
)

// startupGrace is how long a server may deny a user before it is believed. One that is just starting
// denies everyone until it has read the cluster's roles and tokens.
const startupGrace = 10 * time.Second

// Question is something to ask of the API server at a URL.
type Question[T any] func(ctx context.Context, server string) (T, error)

// Ask returns the first answer of any of the servers, and keeps asking while one of them may yet give it.
// A question can end the wait with a [retry.Decisive] error, when it knows that every server would say the same.
func Ask[T any](ctx context.Context, wait retry.Wait, servers []string, question Question[T]) (answer T, err error) {
	var firstDenials sync.Map
	patiently := func(ctx context.Context, server string) (T, error) {
		answer, err := question(ctx, server)
		if IsDenied(err) && !retry.IsDecisive(err) {
			since, _ := firstDenials.LoadOrStore(server, wait.Clock.Now())
			if wait.Clock.Now().Sub(since.(time.Time)) < startupGrace {
				err = retry.Transient(err)
			}
		}
		return answer, err
	}
	err = wait.Until(ctx, func() (err error) {
		answer, err = AskOnce(ctx, servers, patiently)
		return err
	})
	return answer, err
}

// AskOnce is one round of [Ask]. Servers on other hosts are asked first, and one with another CA keeps
// this host's own from being asked: a stray control plane would vouch for itself.
func AskOnce[T any](ctx context.Context, servers []string, question Question[T]) (T, error) {
	remote := slices.DeleteFunc(slices.Clone(servers), IsLocal)
	answer, err := retry.First(ctx, remote, question)
	if err == nil || IsUnknownCA(err) || len(remote) == len(servers) {
		return answer, err
	}
	return retry.First(ctx, servers, question)
}
