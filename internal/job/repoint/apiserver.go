package repoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
)

// Restart is one API server's turn.
type Restart struct {
	From, To Lists
	Peers    staticpod.Peers
	Limit    time.Duration
}

// RestartAPIServer gives this host's API server its lists. One that does not come back gets its old manifest again.
func (m Machine) RestartAPIServer(ctx context.Context, turn Restart) error {
	manifest := m.Layout.Manifest(apiServerPod)
	found, err := pointers.ReadAPIServer(manifest)
	if err != nil {
		return err
	}
	if now := ListsOf(found); now.ChangesTo(turn.From) != nil && now.ChangesTo(turn.To) != nil {
		return fmt.Errorf("%s has changed since it was read, and was left alone: run again", manifest)
	}
	earlier, err := m.readJournal()
	if err != nil {
		return err
	}
	notes := earlier
	if notes.OldLists == nil {
		notes.OldLists = &turn.From
	}
	server, err := staticpod.Open(manifest)
	if err != nil {
		return err
	}
	old, err := server.TextWith(notes.OldLists.flags())
	if err != nil {
		return err
	}
	manifest, server.Proc, server.Clock, server.NewFlags = server.Manifest.Path, m.Proc, m.Clock, turn.To.flags()
	if err := m.writeJournal(notes); err != nil {
		return err
	}
	failure := server.Restart(ctx, turn.Peers, turn.Limit)
	if now, _ := os.ReadFile(manifest); failure != nil && string(now) == server.Manifest.Text {
		return errors.Join(failure, m.writeJournal(earlier))
	}
	if failure != nil {
		if err := safefile.Write(manifest, []byte(old), safefile.Options{}); err != nil {
			return fmt.Errorf("%w. Its old manifest could not be put back: %w", failure, err)
		}
		failure = fmt.Errorf("%w. It has its old manifest again, and %s. Check that this host reaches %s, "+
			"and see the log of kube-apiserver there", failure, m.awaitOld(ctx, server, turn.Limit),
			strings.Join(slices.Concat(turn.To.Servers, turn.To.Overrides.EventServers()), ", "))
	}
	notes.OldLists = nil
	return errors.Join(failure, m.writeJournal(notes))
}

func (m Machine) awaitOld(ctx context.Context, server *staticpod.APIServer, limit time.Duration) string {
	if clock.Await(ctx, m.Clock, limit, func() error { return server.CheckReady(ctx, server.ReadyURL) }) != nil {
		return "is not ready with that either"
	}
	return "is ready with that"
}
