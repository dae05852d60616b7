package repoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"keelson/internal/clock"
	"keelson/internal/kubeadm/pointers"
	"keelson/internal/safefile"
	"keelson/internal/staticpod"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// Restart is one API server's turn.
type Restart struct {
	From, To Lists
	Others   []string // where the API servers that must be up meanwhile say that they are ready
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
	text, err := os.ReadFile(manifest)
	if err != nil {
		return err
	}
	file, err := yamldoc.Parse(string(text))
	if err != nil {
		return err
	}
	old, err := splice(string(text), notes.OldLists.manifestEdits)
	if err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	server, err := staticpod.Open(manifest)
	if err != nil {
		return err
	}
	server.Proc, server.Clock, server.Edits = m.Proc, m.Clock, turn.To.manifestEdits(file.Documents[0])
	if err := m.writeJournal(notes); err != nil {
		return err
	}
	failure := server.Restart(ctx, turn.Others, turn.Limit)
	if now, _ := os.ReadFile(manifest); failure != nil && slices.Equal(now, text) {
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

// manifestEdits sets the flags that the manifest has. Of a flag that is there twice, only the last counts.
func (l Lists) manifestEdits(root *yamldoc.Node) (edits []yamledit.Edit) {
	for _, flag := range l.flags() {
		prefix := "--" + flag[0] + "="
		for _, field := range []string{"args", "command"} {
			path := yamlpath.Path{{Key: "spec"}, {Key: "containers"}, {Kind: yamlpath.Index}, {Key: field}}
			isFlag := func(word *yamldoc.Node) bool { return strings.HasPrefix(word.Text, prefix) }
			if word, found := lastItem(root, path, isFlag); found {
				edits = append(edits, yamledit.Edit{Path: word, Value: yamldoc.NewString(prefix + flag[1])})
				break
			}
		}
	}
	return edits
}

// lastItem returns the path of the last item of a list that fits.
func lastItem(root *yamldoc.Node, list yamlpath.Path, fits func(*yamldoc.Node) bool) (yamlpath.Path, bool) {
	found, _ := yamledit.Get(root, list) // what cannot be reached has no items
	if found == nil || found.Resolved().Kind != yamldoc.List {
		return nil, false
	}
	for i, item := range slices.Backward(found.Resolved().Items) {
		if fits(item.Resolved()) {
			return append(slices.Clone(list), yamlpath.Step{Kind: yamlpath.Index, Index: i}), true
		}
	}
	return nil, false
}
