package localproxy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"keelson/internal/base/safefile"
	"keelson/internal/system/program"
)

// Model is a peer's proxy, from which a host that has none gets its own.
type Model struct {
	Kind             Kind
	Manifest, Config modelFile
	FolderMode       fs.FileMode // of the configuration's folder
}

type modelFile struct {
	Path string
	Text []byte
	Mode fs.FileMode
}

// Model returns a proxy from [Read] as a model.
func (p *Proxy) Model() (Model, error) {
	var failures error
	modeOf := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		if failures = errors.Join(failures, err); err != nil {
			return 0
		}
		return info.Mode().Perm()
	}
	manifest := p.pod.Manifest
	model := Model{
		Kind:       p.Kind,
		Manifest:   modelFile{manifest.Path, []byte(manifest.Text), modeOf(manifest.Path)},
		Config:     modelFile{p.Config, []byte(p.config.text), modeOf(p.Config)},
		FolderMode: modeOf(filepath.Dir(p.Config)),
	}
	return model, failures
}

// CheckRoom returns nil unless a file of the host's own is where a proxy's would go. A configuration with
// kubespray's section is what a killed run has left.
func (h Machine) CheckRoom(kind Kind, config, manifest string) error {
	text, err := os.ReadFile(config)
	if !errors.Is(err, fs.ErrNotExist) && !hasSection(kind, string(text)) {
		return inTheWay(config)
	}
	if _, err := os.Lstat(h.manifestPath(manifest)); err == nil {
		return inTheWay(h.manifestPath(manifest))
	}
	return nil
}

func inTheWay(path string) error {
	return fmt.Errorf("this host is to get a local proxy, and %s is in the way: move it elsewhere, and run again", path)
}

func (h Machine) manifestPath(peers string) string {
	return filepath.Join(h.Layout.ManifestDir(), filepath.Base(peers))
}

// Install gives the host a proxy like the model, with the roster's upstreams. The manifest comes last.
func (h Machine) Install(ctx context.Context, model Model, roster Roster) error {
	if err := h.CheckRoom(model.Kind, model.Config.Path, model.Manifest.Path); err != nil {
		return err
	}
	peers, err := parse(model.Kind, string(model.Config.Text))
	if err != nil {
		return fmt.Errorf("%s %w", model.Config.Path, err)
	}
	text, _, err := h.edit(ctx, peers, roster)
	if err != nil {
		return err
	}
	pod, err := program.ParseManifest(model.Manifest.Path, string(model.Manifest.Text))
	if err != nil {
		return err
	}
	manifest, err := withChecksum(pod, model.Kind, text)
	if err != nil {
		return err
	}
	err = safefile.WriteWithDir(model.Config.Path, []byte(text), model.FolderMode,
		safefile.Options{NewMode: model.Config.Mode})
	if err != nil {
		return err
	}
	return safefile.WriteWithDir(h.manifestPath(model.Manifest.Path), manifest, 0o755,
		safefile.Options{NewMode: model.Manifest.Mode})
}
