package repoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/safefile"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

const kubelet = "kubelet"

// Move is one host's kubeconfigs that name a departed host.
type Move struct {
	Files     []pointers.Kubeconfig
	Successor string
	Limit     time.Duration
}

// Changes returns what the move changes.
func (move Move) Changes() (changes []Change) {
	for _, file := range move.Files {
		changes = append(changes, Change{"the server in " + file.Path, file.Server, move.Successor})
	}
	return changes
}

// MoveKubeconfigs edits the files and restarts what reads them, once this host has reached the successor.
// A check ends after that test.
func (m Machine) MoveKubeconfigs(ctx context.Context, move Move, check bool) error {
	notes, err := m.readJournal()
	if err != nil {
		return err
	}
	pods, err := staticpod.All(m.Layout.ManifestDir())
	if err != nil {
		return err
	}
	texts := map[string]string{}
	for _, file := range move.Files {
		config, err := m.entryOf(file)
		if err != nil {
			return err
		}
		if err := m.covers(ctx, move.Successor, kube.Credentials{CAs: config.CAs}); err != nil {
			return fmt.Errorf("its kubeconfigs were left alone, since it does not reach %s: open the way, "+
				"and run again: %w", move.Successor, err)
		}
		text := cmp.Or(texts[file.Path], string(config.Text)) // two of its clusters may move
		if texts[file.Path], err = yamledit.Rewrite(text, serverEdits(file.Server, move.Successor)); err != nil {
			// The parser's own message can quote the file, which can hold a key.
			return fmt.Errorf("cannot edit %s: set its server to %s by hand", file.Path, move.Successor)
		}
		readers := strings.Fields(file.Reader)
		for _, pod := range staticpod.Mounting(pods, file.Path) {
			readers = append(readers, pod.Name)
		}
		for _, reader := range readers {
			if !slices.Contains(notes.ToRestart, reader) {
				notes.ToRestart = append(notes.ToRestart, reader)
			}
		}
	}
	for _, pod := range pods {
		if err := pod.CheckSole(); err != nil && slices.Contains(notes.ToRestart, pod.Name) {
			return err
		}
	}
	if check {
		return nil
	}
	if err := m.writeJournal(notes); err != nil {
		return err
	}
	for path, text := range texts {
		if err := safefile.Write(path, []byte(text), safefile.Options{}); err != nil {
			return err
		}
	}
	for _, program := range notes.ToRestart {
		if err := m.restart(ctx, program, move.Limit); err != nil {
			return err
		}
	}
	notes.ToRestart = nil
	return m.writeJournal(notes)
}

// entryOf reads a kubeconfig again. Root's may have other clusters, whose CAs say nothing of ours.
func (m Machine) entryOf(file pointers.Kubeconfig) (*kube.Kubeconfig, error) {
	if file.Path != pointers.AdminCopy(m.Home) {
		return kube.ReadKubeconfig(file.Path)
	}
	entries, err := kube.ReadEntries(file.Path, file.Pins)
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("%s has changed since it was read, and was left alone: run again", file.Path)
	}
	if err != nil {
		return nil, err
	}
	return entries[0], nil
}

// restart leaves a kubelet stopped that someone has stopped. It reads its kubeconfig when it starts.
func (m Machine) restart(ctx context.Context, program string, limit time.Duration) error {
	if program == kubelet {
		if running, err := m.Services.IsRunning(ctx, kubelet); err != nil || !running {
			return err
		}
		return m.Services.Restart(ctx, kubelet)
	}
	pod, err := staticpod.Named(m.Layout.ManifestDir(), program)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	pod.Proc, pod.Clock = m.Proc, m.Clock
	return pod.Replace(ctx, limit, func() error { return nil })
}

// serverEdits changes each of a kubeconfig's clusters that has the old server.
func serverEdits(from, to string) func(*yamldoc.Node) []yamledit.Edit {
	return func(root *yamldoc.Node) (edits []yamledit.Edit) {
		clusters, _ := yamledit.Get(root, yamlpath.Path{{Key: "clusters"}}) // the file has been read as a kubeconfig
		for i := 0; clusters != nil && i < len(clusters.Items); i++ {
			path := yamlpath.Path{{Key: "clusters"}, {Kind: yamlpath.Index, Index: i}, {Key: "cluster"}, {Key: "server"}}
			if server, _ := yamledit.Get(root, path); server != nil && server.Text == from {
				edits = append(edits, yamledit.Edit{Path: path, Value: yamldoc.NewString(to)})
			}
		}
		return edits
	}
}
