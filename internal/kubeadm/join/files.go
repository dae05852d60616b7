package join

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"keelson/internal/kubeadm"
	"keelson/internal/safefile"
)

// secretValue matches the secrets of a join configuration or a kubeconfig, an earlier run's too.
var secretValue = regexp.MustCompile(`(?i)((?:token|certificateKey|key-data)["']?\s*:[ \t]*)\S+|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|(?m:^\s*[0-9a-f]{64}\s*$)`)

func (a *attempt) writeConfiguration() error {
	if a.minor < kubeadm.FirstV1beta4 && len(a.Timeouts) > 0 {
		a.warnf("kubeadm 1.%d takes no timeouts but discovery_timeout, so the others were left out.", a.minor)
	}
	text, err := kubeadm.JoinConfiguration(a.minor, a.Node, kubeadm.Discovery{
		Token:      a.Token,
		File:       a.DiscoveryFile,
		Endpoint:   strings.TrimPrefix(a.cluster.client.Server, "https://"),
		Pins:       a.Pins,
		CACertPath: a.cluster.caCertPath(a.Options),
	})
	if err != nil {
		return err
	}
	if a.DiscoveryFile != "" && a.ClusterInfo != nil {
		if err := a.edit(a.DiscoveryFile, a.ClusterInfo.Text, safefile.Options{NewMode: 0o644}); err != nil {
			return err
		}
	}
	options := safefile.Options{Attributes: safefile.Attributes{Mode: "0640"}, NewMode: 0o640}
	if a.Validate {
		options.Validate = a.Kubeadm.Validate
	}
	return a.edit(a.ConfigPath, text, options)
}

// edit gives a file its content, and keeps a backup of any other that it had.
func (j *joiner) edit(path string, content []byte, options safefile.Options) error {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Equal(before, content) {
		return nil
	}
	if !j.Check {
		if err := j.replace(path, content, options); err != nil {
			return err
		}
	}
	j.Actions = append(j.Actions, "write "+path)
	j.Edits = append(j.Edits, Edit{path, redact(before), redact(content)})
	return nil
}

func (j *joiner) replace(path string, content []byte, options safefile.Options) error {
	if !exists(path) {
		return write(path, content, options)
	}
	staged, err := safefile.Stage(path, content, options)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := j.backUp(path); err != nil {
		return err
	}
	if err := staged.Commit(); err != nil {
		return err
	}
	return safefile.SyncDir(filepath.Dir(path))
}

func (j *joiner) backUp(path string) error {
	backup := j.Layout.aside(path)
	if err := safefile.Copy(path, backup); err != nil {
		return err
	}
	j.Backups = append(j.Backups, backup)
	return nil
}

func redact(text []byte) string { return secretValue.ReplaceAllString(string(text), "${1}********") }
